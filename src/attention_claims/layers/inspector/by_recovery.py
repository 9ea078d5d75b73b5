"""Step 3: where no known mistake fits, recover the function's heads and compare them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from attention_claims.contract import NotConverged
from attention_claims.contract.errors import Refusal
from attention_claims.harness.checking.distance import relative_error
from attention_claims.layers.heads import free_parameters, true_heads
from attention_claims.layers.inspector.comparison import (
    ORDINARY,
    Comparison,
    Inspected,
    first_failure,
)
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.variant import Variant
from attention_claims.layers.layer import AttentionLayer
from attention_claims.layers.recovery import Recovery, recover

SAME = 1e-6
"""What the recovery promises. A smaller difference between two heads is not reported."""


@dataclass(frozen=True)
class Budget:
    queries: int
    progress: Callable[[int], object] | None

    def recover(
        self, inspected: Inspected, least: int, max_rank: int | None, rng: np.random.Generator
    ) -> Recovery:
        """Refuses at once if `least` queries are already too many."""
        if inspected.dtype != "float64":
            raise NotConverged(f"it needs float64, and the function works in {inspected.dtype}")
        if least > self.queries:
            raise NotConverged(
                f"it needs over {least:,} queries, and max_queries is {self.queries:,}"
            )
        return recover(
            inspected,
            inspected.d,
            max_rank=max_rank,
            max_queries=self.queries,
            progress=self.progress,
            rng=rng,
        )


def differing_heads(
    inspected: Inspected,
    layer: Variant,
    comparisons: list[Comparison],
    budget: Budget,
    rng: np.random.Generator,
) -> list[Finding]:
    """The heads that differ or, failing that, one finding whose cause is unknown."""
    failure, size = first_failure(comparisons), len(layer.q) // layer.num_heads
    try:
        if layer.rope or layer.softcap:
            raise NotConverged("it does not cover RoPE or a soft cap")
        found = budget.recover(
            inspected, free_parameters(inspected.d, layer.num_heads, size), size, rng
        )
    except Refusal as refusal:
        return [_unknown(comparisons, f"Recovering the heads does not apply: {refusal}.")]

    # The recovery saw last tokens alone, so it is a cause only if it accounts for the others too.
    if not all(
        _reproduces(found, layer, t) for t in comparisons if t.size == ORDINARY and t.length <= 17
    ):
        return [
            _unknown(
                comparisons, "The last token is plain attention, but other tokens do not follow it."
            )
        ]
    changes = dict(_changes(layer, found))
    evidence = f"{failure.difference()} {provenance(found)}"
    if len(changes) == layer.num_heads > 1 or len(found.heads) > layer.num_heads:
        return [
            _unknown(comparisons, f"It has {len(found.heads)} heads. {' '.join(changes.values())}")
        ]
    if changes:
        return [
            Finding("head-differs", sentence, evidence, failure.X) for sentence in changes.values()
        ]
    if (gap := relative_error(found.offset, layer(np.zeros((1, 1, inspected.d)))[0, 0])) > SAME:
        sentence = (
            f"Every head is right, but the value or output bias is off by {gap:.2g}, relatively."
        )
        return [Finding("bias", sentence, evidence, failure.X)]
    return [_unknown(comparisons, f"The recovered heads are the expected ones, to {SAME:g}.")]


def provenance(found: Recovery) -> str:
    return (
        f"The heads were recovered from {found.queries:,} queries, and predict fresh ones to "
        f"{found.residual:.0e}."
    )


def _changes(layer: Variant, found: Recovery) -> Iterator[tuple[int, str]]:
    plain = {k: v for k, v in vars(layer).items() if k in AttentionLayer.__dataclass_fields__}
    truth = true_heads(AttentionLayer(**plain))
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


def _reproduces(found: Recovery, layer: Variant, comparison: Comparison) -> bool:
    for i, visible in enumerate(layer.allowed(comparison.length)):
        order = np.append(np.setdiff1d(np.flatnonzero(visible), i), i)
        if (
            not relative_error(found(comparison.X[:, order]), comparison.observed[:, i])
            <= 10 * SAME
        ):
            return False
    return True


def _unknown(comparisons: list[Comparison], recovery: str) -> Finding:
    failure = first_failure(comparisons)
    if failure.length == 1:
        where = "One token already shows it, so look at the value and output path."
    elif all(comparison.passed for comparison in comparisons if comparison.size <= ORDINARY):
        where = "Only large scores show it."
    else:
        where = "One token is right, so look at the scores, the mask and the positions."
    return Finding(
        "unknown", f"The cause is unknown. {where}", f"{failure.difference()} {recovery}", failure.X
    )
