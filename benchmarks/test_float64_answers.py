"""Paper B's table: how often its schedules succeed when the answers are only float64."""

from collections import Counter
from functools import partial

import mpmath
import pytest

from attention_claims.reference import textbook
from attention_claims.reference.decoding import decode

from .trials import trial

pytestmark = pytest.mark.full_size

TRIALS = 100
SUCCESS = 1e-2  # paper B's threshold

# Paper B's own figures (v3), as a reader's notes give them.
PAPER_B = {
    "learn_multi_head": {(3, 2): 99, (3, 4): 1, (3, 8): 0, (8, 4): 0},
    "learn_multi_head_stable": {(3, 2): 100, (3, 4): 31, (3, 8): 0, (8, 4): 0},
}


def never_refusing(oracle, max_heads, rng, stable):
    def pairs(g):
        decoded = decode(g)
        return list(zip(map(mpmath.exp, decoded.scores), decoded.residues, strict=True))

    with mpmath.workdps(180):
        return textbook.learn_multi_head(
            oracle, max_heads=max_heads, rng=rng, stable=stable, decoder=pairs
        )


def row(draw, learner, d, H):
    plain, guarded = Counter(), Counter()
    for _ in range(TRIALS):
        instance = draw.instance(learner, draw.heads(d, H), max_heads=H)
        unguarded = partial(never_refusing, stable=learner.endswith("stable"))
        plain[trial(instance, SUCCESS, unguarded).ending] += 1
        guarded[trial(instance, SUCCESS).ending] += 1
    return {
        "schedule": learner,
        "(d, H)": f"({d}, {H})",
        "paper B's successes": PAPER_B[learner][d, H],
        "ours, unguarded": plain["solved"],
        "reference: solved": guarded["solved"],
        "refused": guarded["refused"],
        "wrong": guarded["wrong"],
    }


def test_successes_with_float64_answers(bench, draw):
    bench.reference_only()
    sizes = [(learner, *size) for learner in PAPER_B for size in PAPER_B[learner]]
    rows = bench.study(lambda: [row(draw, *size) for size in sizes])
    bench.table(
        "Paper B's schedules with float64 answers",
        f"Successes in {TRIALS} Gaussian models: every head within {SUCCESS}. The unguarded column "
        "decodes at 180 digits and never refuses, as B does. B's models and probes are not known "
        "to us, and the digits lost depend on how far apart the scores fall, so compare "
        "the pattern "
        "and not the numbers. The reference succeeds less often because it refuses whenever its "
        "own error bound is too large, even if the result would have been right.",
        rows,
    )
    assert not any(row["wrong"] for row in rows)
