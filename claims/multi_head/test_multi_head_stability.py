"""Multi-head recovery is stable: a small error in the answers moves the heads in proportion.

Statement
    With H known and answers within τ < τ₀, the error is at most C·τ, where C and τ₀ depend on the
    model and the probes. This variant queries each of the 2d − 1 last tokens alone, for
    4Hd² − 2H + 2d − 1 queries.
Assumptions
    H is the number of canonical heads.
Source
    Paper B, Theorem 5.2 in v3. The count is the paper's; the procedure is our reconstruction.
Checked
    The count; the error's slope in τ; the constant C, and its growth as two heads approach.
    The paper gives no C, so the cap on it in an audit is ours.
"""

from dataclasses import replace

import mpmath
import numpy as np
import pytest

from attention_claims.authoring import (
    Attention,
    Claim,
    Evidence,
    Noise,
    Origin,
    Setting,
    cases,
    check,
    luck,
    ten_to,
)

from .precision_rule import (
    FLOAT64_ACCURACY,
    GAP,
    digits_lost,
    heads_with_gap,
    outside,
    recover,
    require_reliable,
    validate,
)

CLAIM = Claim(
    id="multi-head-stability",
    statement="With 2d − 2 more queries and noise τ, the error in the heads is at most C·τ.",
    source="B Thm 5.2",
    origin=Origin.RECONSTRUCTED,
    position=140,
    settings={
        "d": Setting(3, 1, 32, "the width of a token"),
        "heads": Setting(3, 1, 12, "H"),
        "digits": Setting(150, 30, 2000, "the working precision"),
        "gap": GAP,
    },
    findings={
        "constant-grows-as-heads-approach": "C grows as the inverse cube of the gap between two "
        "heads, so the bound says little about heads that are close.",
    },
    validate=validate,
    outside=outside,
    float32=True,
)

LEARNER = "learn_multi_head_stable"


def noisy(instance, tau, shape="random"):
    return replace(instance, noise=Noise(shape, tau))


def slope(x, y):
    """The exponent of the power law that fits best."""
    return np.polyfit(*([float(mpmath.log10(value)) for value in axis] for axis in (x, y)), 1)[0]


@check(Evidence.STATISTICAL, judges=LEARNER)
def test_is_reliable(impl, draw):
    """First tries fail no more often than luck explains."""
    require_reliable(impl, draw)


@check(Evidence.PRECISION, judges=LEARNER, reference_only=True, headline="|slope − 1|")
def test_error_is_linear_in_the_noise(impl, expect, draw, settings):
    """With the probes fixed, the error is C·τ over 40 decades of τ."""
    H = settings.heads
    start = digits_lost(impl, H)
    instance = draw.instance(
        LEARNER, heads_with_gap(draw, settings), digits=start + 60, max_heads=H
    )
    taus = [ten_to(-start - decades) for decades in range(0, 41, 10)]
    errors = [impl.run(noisy(instance, tau)).error for tau in taus]
    for tau, error in zip(taus, errors, strict=True):
        expect.row("error by noise", tau=tau, error=error)
    expect.note("C", errors[-1] / taus[-1])
    expect.at_most("|slope − 1|", abs(slope(taus, errors) - 1), 1e-3)  # second order is far smaller


@check(Evidence.PROPERTY, judges=LEARNER, headline="queries")
def test_count_and_length(impl, draw, settings):
    """The count and the lengths suffice for every head."""
    d, H = settings.d, settings.heads
    run = recover(impl, draw, heads_with_gap(draw, settings), digits=settings.digits)
    impl.spends(run, 4 * H * d**2 - 2 * H + 2 * d - 1, longest=2 * H + 1)


@check(Evidence.PROPERTY, judges=LEARNER, headline="queries")
@pytest.mark.parametrize("case", ["equal-v", "v-sums-to-0", "doubled-W", "one-zero-W", "d-is-1"])
def test_edge_case(impl, draw, case):
    """Two heads, which float64 can decode too."""
    model = cases.MULTI_HEAD[case](draw)
    d, H = model.d, len(model.W)
    run = recover(impl, draw, model, case)
    impl.spends(run, 4 * H * d**2 - 2 * H + 2 * d - 1, longest=2 * H + 1)


@check(Evidence.PRECISION, judges=LEARNER, precise=True)
@pytest.mark.parametrize("shape", ["random", "all-high", "grid"])
def test_error_is_bounded_by_the_noise(impl, draw, shape):
    """From τ = 1e-70 to 1e-190, one cap on C holds."""
    instance = draw.instance(LEARNER, draw.heads(2, 3), digits=220, max_heads=3)
    for decades in (70, 130, 190):
        bound = ten_to(digits_lost(impl, 3) - decades)
        impl.solve(noisy(instance, ten_to(-decades), shape), bound, forgive=luck.with_rounding)


@check(Evidence.PROPERTY, judges=LEARNER)
def test_one_head_under_noise(impl, draw):
    """One head has a C that leaves float64 some digits, so it needs no arbitrary precision."""
    if not (digits := 60 if impl.is_precise else None):
        impl.require_float64("the noise is lost in its rounding")
    instance = draw.instance(LEARNER, draw.heads(2, 1), digits=digits, max_heads=1)
    impl.solve(noisy(instance, 1e-13), FLOAT64_ACCURACY, forgive=luck.with_rounding)


@check(Evidence.PROPERTY, judges=LEARNER)
def test_wide_heads(impl, draw):
    """The count suffices at d = 12 too. In float64, two heads would need luck 287 times over."""
    d, H = 12, 2 if impl.is_precise else 1
    run = recover(impl, draw, draw.heads(d, H), "d = 12")
    impl.spends(run, 4 * H * d**2 - 2 * H + 2 * d - 1, longest=2 * H + 1)


@check(Evidence.PRECISION, judges=LEARNER, reference_only=True)
def test_constant_grows_as_heads_approach(impl, expect, draw):
    """C grows as gap⁻³, as the residue of a pole does beside its neighbour."""
    (W, step), v = draw.heads(2, 2).W, draw.heads(2, 2).v
    gaps, constants, tau = [1e-4, 1e-6, 1e-8, 1e-10], [], ten_to(-90)
    instance = draw.instance(LEARNER, Attention(np.array([W, W]), v), digits=120, max_heads=2)
    for gap in gaps:
        model = Attention(np.array([W, W + gap * step]), v).at_precision(120)
        constants.append(impl.run(noisy(replace(instance, model=model), tau)).error / tau)
        expect.row("C by gap", gap=gap, C=constants[-1])
    # The next term is smaller by the gap itself, and 0.1 still tells −3 from −2 and −4.
    expect.at_most("|exponent + 3|", abs(slope(gaps, constants) + 3), 0.1)
