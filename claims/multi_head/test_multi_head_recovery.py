"""Any sum of heads can be recovered exactly, once heads that share their $W$ count as one.

Assumptions
    The answers are exact, and the model has at most $H$ canonical heads. Those are the heads that
    are left after merging heads with equal $W$, and dropping heads with $v = 0$.
Statement
    A randomised learner finds the canonical heads, and so their number, with probability 1. It
    asks $4Hd² − 2H + 1$ queries of at most $2H + 1$ tokens.
Source
    Paper B, Theorem 5.1 in v3. The count is the paper's. We rebuilt the procedure from the
    abstract, and it meets that count exactly.
"""

import mpmath
import numpy as np
import pytest

from attention_claims.authoring import (
    Attention,
    Claim,
    Evidence,
    NotIdentifiable,
    Origin,
    PrecisionLost,
    Setting,
    cases,
    check,
    limits_of,
    ten_to,
    theorem,
)

from .precision_rule import GAP, outside, reference_digits_lost, validate

CLAIM = Claim(
    id="multi-head-recovery",
    statement="4Hd² − 2H + 1 queries of at most 2H + 1 tokens recover the H canonical heads.",
    source="B Thm 5.1",
    origin=Origin.RECONSTRUCTED,
    position=130,
    settings={
        "d": Setting(3, 1, 128, "the width of a token"),
        "heads": Setting(3, 1, 16, "H"),
        "digits": Setting(150, 30, 2000, "the working precision"),
        "gap": GAP,
    },
    findings={
        "counterexample-of-paper-a": "Papers A and B do not conflict. On A's counterexample to "
        "identifiability, B's learner returns the one merged head.",
        "digits-lost-per-head": "Exact recovery costs 4 to 9 digits a head. float64 has 16.",
    },
    validate=validate,
    outside=outside,
    float32=True,
)

LEARNER = "learn_multi_head"


@theorem(judges=LEARNER, headline="queries")
def test_guarantee(given, learn, expect):
    """With a bound H₀ on the heads, the count and the lengths suffice for the canonical heads."""
    d, H = given.size("d"), given.size("heads")
    W, v, H_0 = given.matrices(H, d), given.vectors(H, d), given.bound_on(H)

    run = learn(Attention(W, v), max_heads=H_0)

    expect.exact(run)
    expect.queries(run, 4 * H_0 * d**2 - 2 * H_0 + 1, tokens=2 * H_0 + 1)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """For almost all probes, our schedule recovers the heads with B's count and lengths."""
    for name in ("multi_head_recovery_almost_surely", "multi_head_recovery"):
        coq.proves(name)
        coq.states(name, {"d": 7, "H": 5}, **limits_of(LEARNER, d=7, max_heads=5).in_coq())


@check(Evidence.FORMAL)
def test_general_position_exists(coq):
    """Every model has probes in general position."""
    coq.proves("general_position_exists")


def recover(impl, draw, model, label="Gaussian weights", digits=150, **given):
    """Hold the reference to its own accuracy, which is more than others are asked for."""
    H = len(model.W)
    instance = draw.instance(LEARNER, model, label, digits=digits, max_heads=H, **given)
    return impl.solve(instance, ten_to(reference_digits_lost(H) - digits))


@check(Evidence.PROPERTY, judges=LEARNER)
def test_counterexample_of_paper_a(impl, expect, draw):
    """Heads (W, λ_h·b), which A shows cannot be told apart, come back as the one head (W, b)."""
    W, b = draw.heads(3, 1).heads[0]
    for share in (0.25, 0.5):
        model = Attention.of([(W, share * cases.on_grid(b)), (W, (1 - share) * cases.on_grid(b))])
        if impl.is_reference:
            run = recover(impl, draw, model, "a split", digits=120)
        else:
            run = impl.solve(draw.instance(LEARNER, model, "a split", max_heads=2))
        expect.equal("heads returned", len(run.result), 1)


@check(Evidence.PRECISION, judges=LEARNER, reference_only=True)
def test_digits_lost_per_head(impl, expect, draw, effort):
    """The digits lost grow about linearly with H, by 4 to 9 for each head."""
    counts, losses = effort((1, 4, 8), (1, 2, 4, 6, 8), range(1, 13)), []
    for H in counts:
        runs = [recover(impl, draw, draw.heads(3, H), digits=200) for _ in range(effort(3, 3, 9))]
        losses.append(np.median([200 + float(mpmath.log10(run.error)) for run in runs]))
        expect.row("digits lost", heads=H, lost=losses[-1], allowed=reference_digits_lost(H))
    # The range is the finding itself, measured and not derived.
    slope = np.polyfit(counts, losses, 1)[0]
    expect.at_least("digits lost for each head, from below", slope, 4)
    expect.at_most("digits lost for each head", slope, 9)


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_scales_its_probes(impl, draw):
    """Scores of order 1 need no bound. With one, W may be very large or very small."""
    model = draw.heads(3, 3)
    recover(impl, draw, Attention(3 * model.W, model.v), "no bound", norm_bound=None)
    for scale in (46, 1e9, 1e-9):
        recover(impl, draw, Attention(scale * model.W, model.v), f"W scaled by {scale:g}")


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
@pytest.mark.parametrize("d", [1, 3])
def test_reference_refuses(impl, draw, d):
    """More heads than the bound, and too few digits for the heads, are refused by name."""
    too_many = draw.instance(LEARNER, draw.heads(d, 3), "3 heads", digits=100, max_heads=2)
    impl.refuses(too_many, NotIdentifiable)
    for digits in (None, 20):
        coarse = draw.instance(LEARNER, draw.heads(d, 12), "12 heads", digits=digits, max_heads=12)
        impl.refuses(coarse, PrecisionLost)
