"""Correct implementations with no care for rounding, which must raise no alarm.

Judge one with, for example: pytest claims --claims-impl tests.correct:gaussian
"""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np

from attention_claims import Oracle, reference


def papers_procedures(dtype):
    """Paper A as it is written, with unscaled Gaussian probes, all in one type."""

    def asking(oracle):
        return lambda X: np.asarray(oracle(np.asarray(X, dtype)), dtype)

    def logit(p):
        with np.errstate(all="ignore"):
            return np.log(p / (1 - p))

    def scores(ask, v, u, q):
        return logit((ask(np.stack([q + u, q], axis=1)) - q @ v) / (u @ v))

    def attention(X, heads):
        X, total = X.astype(dtype), dtype(0)
        for W, v in heads:
            s = X @ (W.astype(dtype) @ X[-1])
            weights = np.exp(s - s.max())
            total += weights @ (X @ v.astype(dtype)) / weights.sum()
        return total

    def clipped_logit(alpha):
        c = dtype(1 / (1 + np.exp(0.5)))
        return logit(np.clip(np.asarray(alpha, dtype), c, 1 - c))

    def learn_single_head(oracle, d, rng):
        ask, E = asking(oracle), np.eye(d, dtype=dtype)
        v, columns = ask(E[:, None]), []
        for e_j in E:
            U = rng.standard_normal((d, d), dtype)
            columns.append(np.linalg.solve(U, scores(ask, v, U, np.tile(e_j, (d, 1)))))
        return np.array(columns).T, v

    def learn_low_rank(oracle, d, rng, measurements):
        ask, (a, b) = asking(oracle), rng.standard_normal((2, measurements, d), dtype)
        v = ask(np.eye(d)[:, None])
        return min_nuclear_norm(a, b, scores(ask, v, a, b)), v

    def min_nuclear_norm(a, b, t):
        if dtype is np.float64:
            return reference.min_nuclear_norm(a, b, t)
        # Douglas–Rachford, for a fixed number of steps, since float32 meets no tight goal.
        rows, t = np.einsum("ki,kj->kij", a, b).reshape(len(t), -1).astype(dtype), t.astype(dtype)
        inverse, shape = np.linalg.pinv(rows, rcond=1e-5), (a.shape[1], b.shape[1])
        Z = inverse @ t
        threshold = dtype(0.4) * np.linalg.norm(Z.reshape(shape), 2)
        for _ in range(600):
            W = Z - inverse @ (rows @ Z - t)
            U, s, Vt = np.linalg.svd((2 * W - Z).reshape(shape))
            Z += ((U * np.maximum(s - threshold, 0)) @ Vt).ravel() - W
        return W.reshape(shape)

    def learn_noisy(oracle, d, norm_bound):
        ask, E, a, b = asking(oracle), np.eye(d, dtype=dtype), dtype(0.5), dtype(1 / norm_bound)
        v = ask(E[:, None])
        Y = np.array([ask([[b * e_i + a * e_j, a * e_j] for e_j in E]) for e_i in E])
        return clipped_logit((Y - a * v) / (b * v[:, None])) / (a * b), v

    def learn_orthogonal_heads(oracle, rng, bases):
        found = [learn_single_head(lambda X, P=P: oracle(X @ P.T), P.shape[1], rng) for P in bases]
        return [(P @ W @ P.T, P @ v) for P, (W, v) in zip(bases, found, strict=True)]

    functions = (attention, clipped_logit, learn_single_head, learn_low_rank, learn_noisy)
    return {fn.__name__: fn for fn in (*functions, learn_orthogonal_heads, min_nuclear_norm)}


gaussian = SimpleNamespace(**papers_procedures(np.float64))
undeclared_float32 = SimpleNamespace(**papers_procedures(np.float32))
float32 = SimpleNamespace(**papers_procedures(np.float32), FLOAT32=True)


def _from_a_pool(oracle, d):
    with ThreadPoolExecutor(8) as pool:

        def ask(batch):
            return list(pool.map(oracle, batch))

        return reference.learn_single_head(Oracle(ask, d))


def _ask_inherited(query):
    return _inherited[0](query)


_inherited = []


def _from_processes(oracle, d):
    _inherited[:] = [oracle]
    with multiprocessing.get_context("fork").Pool(3) as pool:
        return reference.learn_single_head(Oracle(lambda X: pool.map(_ask_inherited, X, 1), d))


forked = SimpleNamespace(learn_single_head=_from_processes)
threaded = SimpleNamespace(learn_single_head=_from_a_pool)
