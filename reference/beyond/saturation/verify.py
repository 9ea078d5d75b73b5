"""Step 6: believe a model only if it predicts fresh queries."""

from collections.abc import Iterator, Sequence

import numpy as np

from attention_claims.contract import Array, Head

from .polish import on_the_slope, predicted
from .probe import EPS, HUGE, Probe, Retry

ACCURACY = 2e-7
"""The largest estimate of a head's relative error that passes: a fifth of what we promise."""

MAGNIFIER = 1e4
"""The score of a random probe. A relative error ε in W then moves its own score by 1e4·ε."""

BESIDE = 10 * ACCURACY
"""A relative score that is clearly to one side of a step, for any W that passes."""

LENGTHS = (1, 2, 3, 5, 9)


def verify(probe: Probe, heads: list[Head], rng: np.random.Generator) -> None:
    """Raises `Retry` unless each head is accurate and together they are the whole function."""
    errors = [_error_in_w(probe, heads, h, rng) for h in range(len(heads))]
    worst = np.max([0, *errors, *(_error_in_v(probe, heads, h, rng) for h in range(len(heads)))])
    if not worst <= ACCURACY:
        raise Retry(f"a head was off by about {worst:.0e} on fresh queries")

    # A missing head may be weak, so allow no more than the heads' own errors explain.
    sizes = [float(np.linalg.norm(v)) for _, v in heads]
    weakest, explained = min(sizes, default=0), 30 * np.dot(errors, sizes)
    if heads and ACCURACY * weakest < EPS * probe.size:
        raise Retry("a head's v is too small, beside the others, to be read accurately")
    allowed = (
        min(explained, ACCURACY * weakest) + explained / 3 + 1000 * EPS * (sum(sizes) + probe.size)
    )
    for X, scale in fresh_queries(heads, probe.d, 6, rng):
        misfit = abs(probe.ask(X) - probe.constant - outputs(heads, X)).max()
        if not misfit <= allowed * scale + 100 * EPS * abs(probe.constant):
            raise Retry(f"the model disagreed with fresh queries of {X.shape[1]} tokens")


def _error_in_w(probe: Probe, heads: list[Head], h: int, rng: np.random.Generator) -> float:
    """Estimates a relative error, from probes at which a small one moves the answer a lot."""
    if not heads[h][0].any():
        return 0.0
    U, Q = on_the_slope(heads[h][0], np.full(16, MAGNIFIER), rng)
    weights, values, _ = predicted(heads, U, Q)
    misfit = probe(U, Q) - (weights * values).sum(axis=1)
    sensitivity = (values * weights * (1 - weights))[:, h] * MAGNIFIER
    return float(np.linalg.norm(misfit) / np.linalg.norm(sensitivity))


def _error_in_v(probe: Probe, heads: list[Head], h: int, rng: np.random.Generator) -> float:
    """Compares the height of the head's step. Close heads can hide a wrong split of v otherwise."""
    W, v = heads[h]
    if not W.any():
        return 0.0
    U, Q = on_the_slope(W, np.full(8, 1e12), rng)
    U /= np.linalg.norm(U, axis=1, keepdims=True)
    keys = Q @ W.T
    nudge = keys * (BESIDE * np.linalg.norm(W) / len(W) / (keys**2).sum(axis=1))[:, None]
    misfits = []
    for side in (U + nudge, U - nudge):
        weights, values, _ = predicted(heads, HUGE * side, Q)
        misfits.append(probe.steps(side, Q) - (weights * values).sum(axis=1) / HUGE)
    return float(np.linalg.norm(misfits[0] - misfits[1]) / np.linalg.norm(U @ v))


def fresh_queries(
    heads: list[Head],
    d: int,
    count: int,
    rng: np.random.Generator,
    lengths: Sequence[int] = LENGTHS,
) -> Iterator[tuple[Array, float]]:
    """Gaussian batches of several lengths, each with the scale of its tokens.

    There is one scale for each order of magnitude among the heads, at which its scores are a few
    units.
    """
    norms = {np.round(np.log10(np.linalg.norm(W[:, :d]))) for W, _ in heads if W[:, :d].any()}
    for scale in [float(np.sqrt(2 / 10**exponent)) for exponent in sorted(norms)] or [1.0]:
        for length in lengths:
            yield rng.standard_normal((count, length, d)) * scale, scale


def attention_scores(W: Array, X: Array) -> Array:
    """Each token's score, for a batch. W may have a query bias as its last column."""
    last = np.hstack([X[:, -1], np.ones((len(X), 1))])[:, : W.shape[1]]
    return np.asarray(np.einsum("bnd,bd->bn", X, last @ W.T))


def attention_weights(W: Array, X: Array) -> Array:
    scores = attention_scores(W, X)
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def outputs(heads: list[Head], X: Array) -> Array:
    """The heads' summed output for a batch. A matrix in place of v gives a vector."""
    return np.asarray(
        sum(np.einsum("bn,bnd->bd", attention_weights(W, X), X) @ v for W, v in heads)
    )
