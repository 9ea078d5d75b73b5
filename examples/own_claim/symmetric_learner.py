"""Paper A's coordinate probes, on the upper triangle alone."""

import numpy as np


def learn_symmetric(oracle, d):
    E, (i, j) = np.eye(d), np.triu_indices(d)
    v = oracle(E[:, None])
    weights = (oracle(np.stack([E[j] + E[i], E[j]], axis=1)) - v[j]) / v[i]
    W = np.zeros((d, d))
    W[i, j] = W[j, i] = np.log(weights / (1 - weights))
    return W, v
