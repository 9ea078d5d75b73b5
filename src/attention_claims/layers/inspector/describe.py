"""With no expected layer: what the function can be seen to do."""

from collections.abc import Iterator

import numpy as np

from attention_claims.contract import Array
from attention_claims.contract.errors import Refusal
from attention_claims.layers.callables import UNITS, FunctionRaised, rounded
from attention_claims.layers.inspector.by_recovery import SAME, Budget, provenance
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.inspected import FIRST_SHAPE, Inspected, find_limit, is_half
from attention_claims.layers.inspector.state import NONDETERMINISTIC
from attention_claims.layers.inspector.symptoms import OVERFLOW

LENGTH = 65

ROUNDINGS = 16
"""A smaller change of the outputs, in roundings of the largest one, counts as none.

The wider types get 100 times as many, since they also round each partial sum.
"""


def describe(inspected: Inspected, max_length: int, budget: Budget) -> tuple[list[Finding], str]:
    """The findings, and what they cover."""
    shape, limit = (2, min(LENGTH, max_length), inspected.d), None
    X = rounded(budget.rng.standard_normal(shape), inspected.dtype)
    try:
        inspected(X)
    except FunctionRaised as error:
        limit = find_limit(inspected, X, FIRST_SHAPE[1], error)
        X = X[:, : limit.length]
    findings = list(_behaviour(inspected, X))
    if not {"nondeterministic", "batch", "overflow"} & {finding.code for finding in findings}:
        findings.append(_heads(inspected, X, budget))
    seen = f"Observed {X.shape[1]} Gaussian tokens in {inspected.dtype}."
    return findings, f"There is no expected layer. {seen} {limit or ''}".strip()


def _behaviour(inspected: Inspected, X: Array) -> Iterator[Finding]:
    Y, length = inspected(X), X.shape[1]
    if not np.isfinite(Y).all():
        yield Finding(
            "overflow", "The output is not finite.", "The tokens were standard Gaussian.", X
        )
        return
    noise = (
        ROUNDINGS * UNITS[inspected.dtype] * abs(Y).max() * (1 if is_half(inspected.dtype) else 100)
    )

    def moved(other: Array) -> Array:
        """For each token of the first sequence, whether its output changed."""
        return np.asarray(~(abs(inspected(other)[0] - Y[0]).max(axis=-1) <= noise))

    if moved(X).any():
        yield Finding("nondeterministic", NONDETERMINISTIC, "Two calls were compared.", X)
        return
    if moved(np.stack([X[0], -X[1]])).any():
        yield Finding(
            "batch", "One sequence's output depends on another's.", "The second was negated.", X
        )
        return

    # Tokens that cannot see a change keep their output exactly, so a large change does no harm.
    later, earlier = X.copy(), X.copy()
    later[:, length // 2 :] *= -8
    earlier[:, 0] *= -8
    causal = not moved(later)[: length // 2].any()
    sight = "It is causal: no token sees a later one." if causal else "Tokens see later ones."
    yield Finding("description", sight, "The second half of the tokens was changed.", later)
    if (reach := int(np.flatnonzero(moved(earlier)).max(initial=0)) + 1) < length - 8:
        yield Finding(
            "description",
            f"It has a window of about {reach}.",
            "Token 0 was changed.",
            earlier,
            False,
        )

    pair = X[:, :3]
    ordered = abs(inspected(pair[:, [1, 0, 2]])[:, -1] - inspected(pair)[:, -1]).max() > noise
    order = (
        "Positions matter, as with RoPE."
        if ordered
        else "The order of earlier tokens does not matter."
    )
    yield Finding("description", order, "The first two of three tokens were exchanged.", pair)

    loud = X[:, :7] * (8 if inspected.dtype == "float16" else 1024)
    if not np.isfinite(inspected(loud)).all():
        yield Finding("overflow", OVERFLOW, "It is finite for standard Gaussian tokens.", loud)


def _heads(inspected: Inspected, X: Array, budget: Budget) -> Finding:
    try:
        found = budget.recover(inspected, inspected.d**2, None)
    except Refusal as refusal:
        return Finding(
            "description",
            "Its heads were not recovered.",
            f"Recovery does not apply: {refusal}.",
            X,
        )
    ranks = [int(np.linalg.matrix_rank(W, rtol=SAME)) for W, _ in found.heads]
    biases = {
        "a query bias": np.any(found.query_biases),
        "a value or output bias": found.offset.any(),
    }
    listed = (
        " and ".join(name for name, present in biases.items() if present) or "no bias that matters"
    )
    message = f"It has {len(ranks)} heads, whose scores have the ranks {ranks}, and {listed}."
    return Finding("description", message, provenance(found), X)
