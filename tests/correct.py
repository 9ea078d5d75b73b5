"""Correct implementations with no care for rounding, which must raise no alarm.

Judge one with, for example: pytest claims --claims-impl tests.correct:gaussian
"""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np

from attention_claims import Oracle, reference
from attention_claims.reference import textbook


def papers_procedures(dtype, min_nuclear_norm):
    """The textbook's paper A, with Gaussian probes. It works in the type of its answers."""

    def rounded(oracle):
        def ask(X):
            return np.asarray(oracle(np.asarray(X, dtype)), dtype)

        ask.d, ask.digits = oracle.d, None
        return ask

    def attention(X, heads):
        heads = [(W.astype(dtype), v.astype(dtype)) for W, v in heads]
        return textbook.attention(X.astype(dtype), heads)

    def clipped_logit(alpha):
        return textbook.clipped_logit(np.asarray(alpha, dtype))

    def learn_single_head(oracle, rng):
        return textbook.learn_single_head(rounded(oracle), gaussian=True, rng=rng)

    def learn_low_rank(oracle, rng, measurements):
        given = {"rng": rng, "measurements": measurements, "solver": min_nuclear_norm}
        return textbook.learn_low_rank(rounded(oracle), **given)

    def learn_noisy(oracle, norm_bound):
        return textbook.learn_noisy(rounded(oracle), norm_bound=norm_bound)

    def learn_orthogonal_heads(oracle, rng, bases):
        found = [learn_single_head(textbook.probes.in_basis(oracle, P), rng) for P in bases]
        return [(P @ W @ P.T, P @ v) for P, (W, v) in zip(bases, found, strict=True)]

    functions = (attention, clipped_logit, learn_single_head, learn_low_rank, learn_noisy)
    named = {fn.__name__: fn for fn in (*functions, learn_orthogonal_heads)}
    return {**named, "min_nuclear_norm": min_nuclear_norm}


def _min_nuclear_norm_in_float32(a, b, t):
    """Douglas–Rachford, for a fixed number of steps, since float32 meets no tight goal."""
    rows = np.einsum("ki,kj->kij", a, b).reshape(len(t), -1).astype(np.float32)
    t, shape = t.astype(np.float32), (a.shape[1], b.shape[1])
    inverse = np.linalg.pinv(rows, rcond=1e-5)
    Z = inverse @ t
    threshold = 0.4 * np.linalg.norm(Z.reshape(shape), 2)
    for _ in range(600):
        W = Z - inverse @ (rows @ Z - t)
        U, s, Vt = np.linalg.svd((2 * W - Z).reshape(shape))
        Z += ((U * np.maximum(s - threshold, 0)) @ Vt).ravel() - W
    return W.reshape(shape)


gaussian = SimpleNamespace(**papers_procedures(np.float64, reference.min_nuclear_norm))
undeclared_float32 = SimpleNamespace(**papers_procedures(np.float32, _min_nuclear_norm_in_float32))
float32 = SimpleNamespace(**vars(undeclared_float32), FLOAT32=True)

# With no ARBITRARY_PRECISION, so that several heads are decoded in float64.
float64_textbook = SimpleNamespace(
    **{name: getattr(textbook, name) for name in textbook.__all__ if "multi_head" in name}
)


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
