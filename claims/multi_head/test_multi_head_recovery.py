"""The canonical heads of any model can be recovered from 4Hd² − 2H + 1 queries.

Statement
    Queries of at most 2H + 1 tokens recover the H canonical heads, with probability 1 over the
    learner's random vectors. With only a bound H₀ the same holds with H₀ for H, and the number
    of heads is found too.
Assumptions
    Exact answers.
Source
    Paper B, Theorem 5.1 in v3. The count is the paper's. The procedure is our reconstruction from
    the abstract, and meets that count exactly.
Checked
    Proved in Coq for every d and H, given probes in general position; that random ones are is not.
    A learner is tested on the count and the lengths; the number of heads, apart from their error;
    the error following the precision; the digits lost for each head; and edge cases.
    This does not contradict A's v1 Proposition 7.1: on its example the answer is one head.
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
)

from .precision_rule import (
    FLOAT64_HEADS,
    GAP,
    digits_lost,
    heads_with_gap,
    outside,
    recover,
    require_reliable,
    validate,
)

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


@check(Evidence.FORMAL, proves_claim=True, given="probes in general position")
def test_theorem(coq):
    """Our schedule recovers the canonical heads with B's count and lengths, for every d and H."""
    coq.proves("multi_head_recovery")
    limits = limits_of(LEARNER, d=7, max_heads=5)
    coq.states(
        "multi_head_recovery", {"d": 7, "H": 5}, queries=limits.queries, tokens=limits.length
    )


@check(Evidence.FORMAL)
def test_general_position_exists(coq):
    """Every model has probes in general position."""
    coq.proves("general_position_exists")


@check(Evidence.STATISTICAL, judges=LEARNER)
def test_is_reliable(impl, draw):
    """First tries fail no more often than luck explains."""
    require_reliable(impl, draw)


@check(Evidence.PROPERTY, judges=LEARNER, headline="queries")
def test_heads_known(impl, draw, settings):
    """With H known, the count and the lengths suffice for every head."""
    d, H = settings.d, settings.heads
    run = recover(impl, draw, heads_with_gap(draw, settings), digits=settings.digits)
    impl.spends(run, 4 * H * d**2 - 2 * H + 1, longest=2 * H + 1)


@check(Evidence.PROPERTY, judges=LEARNER, headline="queries")
@pytest.mark.parametrize("H", range(1, FLOAT64_HEADS + 1))
def test_few_heads(impl, draw, H):
    """One head and two, which float64 can decode too."""
    for d in (2, 3):
        run = recover(impl, draw, draw.heads(d, H))
        impl.spends(run, 4 * H * d**2 - 2 * H + 1, longest=2 * H + 1)


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize(("H", "H_0"), [(1, 2), (2, 5), (3, 4)])
def test_only_a_bound_on_the_heads(impl, draw, H, H_0):
    """With H₀ > H the count is that of H₀, and the number of heads is found."""
    for d in (1, 2):
        run = recover(impl, draw, draw.heads(d, H), max_heads=H_0)
        impl.spends(run, 4 * H_0 * d**2 - 2 * H_0 + 1, longest=2 * H_0 + 1)


@check(Evidence.PRECISION, judges=LEARNER, precise=True)
def test_error_follows_precision(impl, expect, draw):
    """The error is rounding alone, so it falls with the precision."""
    model = draw.heads(2, 3)
    for digits in (150, 300, 1000):
        run, bound = (
            recover(impl, draw, model, digits=digits),
            ten_to(digits_lost(impl, 3) - digits),
        )
        expect.row("error by precision", digits=digits, error=run.error, bound=bound)


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", cases.MULTI_HEAD)
def test_edge_case(impl, draw, case):
    """The theorem asks nothing of the heads."""
    model = cases.MULTI_HEAD[case](draw)
    d, H = model.d, len(model.W)
    impl.spends(recover(impl, draw, model, case), 4 * H * d**2 - 2 * H + 1, longest=2 * H + 1)


@check(Evidence.PROPERTY, judges=LEARNER)
def test_counterexample_of_paper_a(impl, expect, draw):
    """Heads (W, λ_h·b), which A shows cannot be told apart, come back as the one head (W, b)."""
    W, b = draw.heads(3, 1).heads[0]
    for share in (0.25, 0.5):
        model = Attention.of([(W, share * cases.on_grid(b)), (W, (1 - share) * cases.on_grid(b))])
        expect.equal("heads returned", len(recover(impl, draw, model, "a split").result), 1)


@check(Evidence.PROPERTY, judges=LEARNER)
def test_wide_heads(impl, draw):
    """The theorem holds at d = 12 too. In float64, two heads would need luck 287 times over."""
    d, H = 12, 2 if impl.is_precise else 1
    run = recover(impl, draw, draw.heads(d, H), "d = 12")
    impl.spends(run, 4 * H * d**2 - 2 * H + 1, longest=2 * H + 1)


@check(Evidence.PRECISION, judges=LEARNER, reference_only=True)
def test_digits_lost_per_head(impl, expect, draw, effort):
    """The digits lost grow about linearly with H, by 4 to 9 for each head."""
    counts, losses = effort((1, 4, 8), (1, 2, 4, 6, 8), range(1, 13)), []
    for H in counts:
        runs = [recover(impl, draw, draw.heads(3, H), digits=200) for _ in range(effort(3, 3, 9))]
        losses.append(np.median([200 + float(mpmath.log10(run.error)) for run in runs]))
        expect.row("digits lost", heads=H, lost=losses[-1], allowed=digits_lost(impl, H))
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
