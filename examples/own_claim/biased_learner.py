"""Paper A's probes, after one query for the bias and one for the position term."""

import numpy as np


def learn_biased_head(oracle, d):
    E = np.eye(d)
    c = oracle(np.zeros((1, d)))
    v = oracle(E[:, None]) - c
    U = (E * np.where(v < 0, -1, 1) + v / np.linalg.norm(v)) / 2  # so that no u·v is small

    def score(u, q):
        """uᵀWq − p."""
        weight = (oracle([q + u, q]) - c - q @ v) / (u @ v)
        return np.log(weight / (1 - weight))

    p = -score(U[0], np.zeros(d))
    W = np.linalg.solve(U, [[score(u, q) + p for q in E] for u in U])
    return W, v, p, c
