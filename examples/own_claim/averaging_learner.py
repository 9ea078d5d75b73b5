"""Theorem 6.2's procedure, on the mean of repeated answers."""

import numpy as np

from attention_claims import Oracle
from attention_claims.reference import textbook


def learn_by_averaging(oracle, d, norm_bound, repeats):
    def mean(batch):
        return oracle(np.repeat(batch, repeats, axis=0)).reshape(-1, repeats).mean(axis=1)

    return textbook.learn_noisy(Oracle(mean, d), norm_bound=norm_bound)
