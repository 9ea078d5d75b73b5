"""The learners of the claims in this folder."""

from dataclasses import dataclass

import numpy as np


def _scores(weights):
    return np.log(weights / (1 - weights))


def _pairs(d):
    """Paper A's probes (e_i + e_j, e_j), row by row."""
    E, (i, j) = np.eye(d), np.indices((d, d)).reshape(2, -1)
    return np.stack([E[i] + E[j], E[j]], axis=1), i, j


def learn_values(oracle, d):
    return oracle(np.eye(d)[:, None])


def learn_rounded(oracle, d):
    return {"v": learn_values(oracle, d)}


def learn_under_gain(oracle, d):
    return [learn_values(oracle, d)]


def learn_linked(oracle, d, link, temperature):
    assert isinstance(temperature, float)
    v = {"sinh": np.arcsinh, "1": np.positive}[link](temperature * learn_values(oracle, d))
    return v, 1 + int(oracle(np.eye(d)[[abs(v).argmax()]] * [[1], [0]]) != 0)


@dataclass
class Found:
    V: np.ndarray
    W: np.ndarray


def learn_vector_head(oracle, d):
    V, (probes, i, j) = learn_values(oracle, d), _pairs(d)
    weights = np.vecdot(oracle(probes) - V[j], V[i]) / np.vecdot(V[i], V[i])
    return Found(V, _scores(weights).reshape(d, d))
