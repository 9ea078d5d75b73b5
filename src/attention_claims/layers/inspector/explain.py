"""Step 2: explain a difference by known mistakes, singly or in pairs."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from attention_claims.layers.inspector.comparison import (
    Comparison,
    Inspected,
    first_failure,
    run_comparisons,
)
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.fitting import Candidate, Excerpt, fit
from attention_claims.layers.inspector.mistakes import Mistake, known_mistakes
from attention_claims.layers.inspector.variant import Variant


def explain(
    inspected: Inspected,
    layer: Variant,
    comparisons: list[Comparison],
    count: int,
    rng: np.random.Generator,
) -> list[Finding]:
    """The sets of `count` mistakes that reproduce these comparisons, and fresh ones too."""

    def cost(comparison: Comparison) -> tuple[object, ...]:
        """A comparison that fails rules out the most, but one token is cheaper still."""
        length = comparison.length
        return (
            length > 1,
            comparison.passed,
            length < 3,
            length > 7,
            abs(np.log(comparison.size)),
            length,
        )

    excerpts = [Excerpt(comparison) for comparison in sorted(comparisons, key=cost)]
    with np.errstate(all="ignore"):
        fits = [
            c for some in _sets(known_mistakes(layer), count) if (c := fit(layer, some, excerpts))
        ]
        fresh = (
            run_comparisons(inspected, layer, rng, max(t.size for t in comparisons)) if fits else []
        )
        confirmed = [c for c in fits if all(comparison.fits(c.variant) for comparison in fresh)]
    return list(_findings(confirmed, first_failure(comparisons), len(fresh))) if confirmed else []


def _sets(table: list[Mistake], count: int) -> Iterator[tuple[Mistake, ...]]:
    """Two mistakes of one kind make sense only where they touch different things."""
    repeatable = ("transposed", "bias", "mask", "rope")
    for some in combinations(table, count):
        if count == 1 or some[0].code != some[1].code or some[0].code in repeatable:
            yield some


def _findings(confirmed: list[Candidate], failure: Comparison, fresh: int) -> Iterator[Finding]:
    """One finding for each cause. It is certain only if every explanation has its code."""
    causes = [
        [
            (mistake.code, mistake.sentence(value))
            for mistake, value in zip(c.mistakes, c.values, strict=True)
        ]
        for c in confirmed
    ]
    alone = len(causes[0]) == 1
    evidence = (
        f"{failure.difference()} With {'this mistake' if alone else 'a pair of mistakes'}, the "
        f"expected layer reproduces the outputs on {fresh} fresh inputs."
    )
    # A half precision's tolerance is wide enough to admit a near relative of the true cause.
    is_fine = not failure.dtype.endswith("16")
    codes = list(dict.fromkeys(code for cause in causes for code, _ in cause))
    for code in codes:
        wordings = dict.fromkeys(" ".join(s for c, s in cause if c == code) for cause in causes)
        always = "" not in wordings
        rivals = (
            ""
            if always
            else f" It cannot be told apart from: {', '.join(c for c in codes if c != code)}."
        )
        message = " Or, with the same outputs: ".join(filter(None, wordings))
        yield Finding(code, message, evidence + rivals, failure.X, certain=always and is_fine)
