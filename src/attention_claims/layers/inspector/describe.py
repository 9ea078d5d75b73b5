"""With no expected layer: what the function can be seen to do."""

from collections.abc import Iterator

import numpy as np

from attention_claims.contract import Array
from attention_claims.contract.errors import NotConverged, Refusal
from attention_claims.layers.callables import UNITS, FunctionRaised, rounded
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.inspected import FIRST_SHAPE, Inspected, find_limit, is_half
from attention_claims.layers.inspector.progress import RECOVERING, Progress
from attention_claims.layers.inspector.state import NONDETERMINISTIC
from attention_claims.layers.inspector.symptoms import OVERFLOW
from attention_claims.layers.recovery.by_saturation import WORST_RESIDUAL, recover

LENGTH = 65

ROUNDINGS = 16
"""A smaller change of the outputs, in roundings of the largest one, counts as none."""


def describe(
    inspected: Inspected, max_length: int, max_queries: int, progress: Progress
) -> tuple[list[Finding], str]:
    """The findings, and what they cover."""
    shape, limit = (2, min(LENGTH, max_length), inspected.d), None
    X = rounded(inspected.rng.standard_normal(shape), inspected.dtype)
    try:
        inspected(X)
    except FunctionRaised as error:
        limit = find_limit(inspected, X, FIRST_SHAPE[1], error)
        X = X[:, : limit.length]
    findings = list(_behaviour(inspected, X))
    if not {"nondeterministic", "batch", "overflow"} & {finding.code for finding in findings}:
        findings.append(_heads(inspected, X, max_queries, progress))
    seen = f"Observed {X.shape[1]} Gaussian tokens in {inspected.dtype}."
    return findings, f"There is no expected layer. {seen} {limit or ''}".strip()


def _behaviour(inspected: Inspected, X: Array) -> Iterator[Finding]:
    Y, length, dtype = inspected(X), X.shape[1], inspected.dtype
    if not np.isfinite(Y).all():
        yield Finding("overflow", "The output is not finite.", "The tokens were Gaussian.", X)
        return
    # The wider types also round each partial sum.
    noise = ROUNDINGS * (1 if is_half(dtype) else 100) * UNITS[dtype] * abs(Y).max()

    def moved(other: Array) -> Array:
        """For each token of the first sequence, whether its output changed."""
        return np.asarray(~(abs(inspected(other)[0] - Y[0]).max(axis=-1) <= noise))

    if moved(X).any():
        yield Finding("nondeterministic", NONDETERMINISTIC, "Two calls were compared.", X)
        return
    if moved(np.stack([X[0], -X[1]])).any():
        said = "One sequence's output depends on another's."
        yield Finding("batch", said, "The second was negated.", X)
        return

    # Tokens that cannot see a change keep their output exactly, so a large change does no harm.
    later, earlier = X.copy(), X.copy()
    later[:, length // 2 :] *= -8
    earlier[:, 0] *= -8
    causal = not moved(later)[: length // 2].any()
    sight = "It is causal: no token sees a later one." if causal else "Tokens see later ones."
    yield Finding("description", sight, "The second half of the tokens was changed.", later)
    if (reach := int(np.flatnonzero(moved(earlier)).max(initial=0)) + 1) < length - 8:
        window = f"It has a window of about {reach}."
        yield Finding("description", window, "Token 0 was changed.", earlier)

    pair = X[:, :3]
    ordered = abs(inspected(pair[:, [1, 0, 2]])[:, -1] - inspected(pair)[:, -1]).max() > noise
    matters = "matters, as with RoPE" if ordered else "does not matter"
    order = f"The order of earlier tokens {matters}."
    yield Finding("description", order, "The first two of three tokens were exchanged.", pair)

    loud = X[:, :7] * (8 if dtype == "float16" else 1024)
    if not np.isfinite(inspected(loud)).all():
        yield Finding("overflow", OVERFLOW, "It is finite for standard Gaussian tokens.", loud)


def _heads(inspected: Inspected, X: Array, budget: int, progress: Progress) -> Finding:
    d, rng, report = inspected.d, inspected.rng, lambda n: progress.report(RECOVERING, n, budget)
    try:
        if inspected.dtype != "float64" or d**2 > budget:
            raise NotConverged(f"it needs float64, and a max_queries above {d**2:,}")
        found = recover(inspected, d, max_length=9, max_queries=budget, progress=report, rng=rng)
    except (Refusal, FunctionRaised) as refusal:  # its batches are large, and its tokens huge
        reason = f"Recovery does not apply: {refusal}."
        return Finding("description", "Its heads were not recovered.", reason, X)
    ranks = [int(np.linalg.matrix_rank(W, rtol=WORST_RESIDUAL)) for W, _ in found.heads]
    biases = {
        "a query bias": np.any(found.query_biases),
        "a value or output bias": found.offset.any(),
    }
    listed = " and ".join(name for name in biases if biases[name]) or "no bias that matters"
    message = f"It has {len(ranks)} heads, whose scores have the ranks {ranks}, and {listed}."
    return Finding("description", message, f"The recovery gave {found}.", X)
