"""Step 3: where no known mistake fits, recover the function's heads and compare them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from attention_claims.contract import NotConverged
from attention_claims.contract.errors import Refusal
from attention_claims.harness.checking.distance import relative_error
from attention_claims.layers.callables import FunctionRaised
from attention_claims.layers.forward import ForwardPass
from attention_claims.layers.heads import free_parameters, require_plain, true_heads
from attention_claims.layers.inspector.comparison import Comparison
from attention_claims.layers.inspector.expected import ORDINARY
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.inspected import Inspected
from attention_claims.layers.inspector.progress import RECOVERING, Progress
from attention_claims.layers.inspector.symptoms import unknown
from attention_claims.layers.layer import AttentionLayer
from attention_claims.layers.recovery import Recovery, recover

SAME = 1e-6
"""What the recovery promises. A smaller difference between two heads is not reported."""


@dataclass(frozen=True)
class Budget:
    queries: int
    progress: Progress
    rng: np.random.Generator

    def recover(self, inspected: Inspected, least: int, max_rank: int | None) -> Recovery:
        """Refuses at once if `least` queries are already too many."""
        if inspected.dtype != "float64":
            raise NotConverged(f"it needs float64, and the function works in {inspected.dtype}")
        if least > self.queries:
            raise NotConverged(
                f"it needs over {least:,} queries, and max_queries is {self.queries:,}"
            )
        try:
            return recover(
                inspected,
                inspected.d,
                max_rank=max_rank,
                max_queries=self.queries,
                progress=lambda done: self.progress.report(RECOVERING, done, self.queries),
                rng=self.rng,
            )
        except FunctionRaised as error:  # its batches are large, and its tokens huge
            raise NotConverged(str(error)) from error


def differing_heads(
    inspected: Inspected,
    layer: AttentionLayer,
    comparisons: list[Comparison],
    smallest: Comparison,
    budget: Budget,
) -> list[Finding]:
    """The heads that differ or, failing that, one finding whose cause is unknown."""

    def no_cause(recovery: str) -> list[Finding]:
        return [unknown(comparisons, smallest, recovery)]

    try:
        require_plain(layer)
    except ValueError as error:
        return no_cause(f"Recovering the heads does not apply: {error}.")
    try:
        least = free_parameters(layer.d, layer.num_heads, layer.head_size)
        found = budget.recover(inspected, least, layer.head_size)
    except Refusal as refusal:
        return no_cause(f"Recovering the heads does not apply: {refusal}.")

    # The recovery saw last tokens alone, so it is a cause only if it accounts for the others too.
    short = (one for one in comparisons if one.size == ORDINARY and one.length <= 17)
    if not all(_reproduces(found, layer, one) for one in short):
        return no_cause("The last token is plain attention, but other tokens do not follow it.")
    changes = list(dict(_changes(layer, found)).values())
    evidence = f"{smallest.difference()} {provenance(found)}"
    if len(changes) == layer.num_heads > 1 or len(found.heads) > layer.num_heads:
        return no_cause(f"It has {len(found.heads)} heads. {' '.join(changes)}")
    if changes:
        return [Finding("head-differs", sentence, evidence, smallest.X) for sentence in changes]
    if (gap := relative_error(found.offset, smallest.expected.offset)) > SAME:
        sentence = (
            f"Every head is right, but the value or output bias is off by {gap:.2g}, relatively."
        )
        return [Finding("bias", sentence, evidence, smallest.X)]
    return no_cause(f"The recovered heads are the expected ones, to {SAME:g}.")


def provenance(found: Recovery) -> str:
    return (
        f"The heads were recovered from {found.queries:,} queries, and predict fresh ones to "
        f"{found.residual:.0e}."
    )


def _changes(layer: AttentionLayer, found: Recovery) -> Iterator[tuple[int, str]]:
    truth = true_heads(layer)
    theirs = [
        (np.column_stack([W, c]), M)
        for (W, M), c in zip(found.heads, found.query_biases, strict=True)
    ]
    gaps = np.array([[list(map(relative_error, own, true)) for own in theirs] for true in truth])
    gaps = gaps.reshape(len(truth), len(theirs), 2)
    partner = dict(zip(*linear_sum_assignment(np.log(gaps + SAME).sum(axis=2)), strict=True))
    for h, (_, M) in enumerate(truth):
        if h not in partner:
            if M.any():
                yield h, f"Head {h} is missing: its values are 0, or its scores are another head's."
            continue
        parts = zip(("scores", "values"), gaps[h, partner[h]], strict=True)
        if said := [f"in its {part} by {gap:.3g}" for part, gap in parts if gap > SAME]:
            yield h, f"Head {h} differs {' and '.join(said)}, relatively."


def _reproduces(found: Recovery, layer: AttentionLayer, comparison: Comparison) -> bool:
    """To ten times the recovery's own accuracy, which it measured on other inputs."""
    for i, visible in enumerate(ForwardPass(layer).visible(comparison.rows, comparison.rows)):
        order = np.append(np.setdiff1d(np.flatnonzero(visible), i), i)
        if not relative_error(found(comparison.X[:, order]), comparison.output[:, i]) <= 10 * SAME:
            return False
    return True
