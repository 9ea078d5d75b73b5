"""After clipping, the logit magnifies an error at most 5 times.

Assumptions
    The true weight $α$ lies in $[c, 1 − c]$, where $c = σ(−½)$. The function $clip$ moves a number
    to the nearest point of that interval.
Statement
    For every real estimate $α̂$,
    $$|logit(clip(α̂)) − logit(α)| ≤ 5·|α̂ − α|$$
Source
    Paper A, Lemma 6.1 in v1 and Lemma A.1 in v2.
"""

import math

import mpmath
import sympy
from flint import arb, ctx

from attention_claims.authoring import (
    Claim,
    Evidence,
    Origin,
    Setting,
    Undecided,
    check,
    clipped_logit_call,
    sigmoid,
    theorem,
)

CLAIM = Claim(
    id="clipped-logit",
    statement="Clipped to [σ(−½), σ(½)], the logit is Lipschitz with constant 5.",
    source="A v1 Lemma 6.1",
    origin=Origin.STATED,
    position=60,
    settings={"lipschitz": Setting(5.0, 0.001, 1e6, "the constant to prove")},
    findings={
        "sharp-constant": "The lemma's bound of 2 + 2cosh(½), which it rounds to 5, is sharp.",
    },
    float32=True,
)

FUNCTION = "clipped_logit"
C = 1 / (1 + math.exp(0.5))


@theorem(judges=FUNCTION)
def test_guarantee(given, learn, expect):
    """`clipped_logit` is logit(clip(α̂)), and keeps the bound."""
    alpha = given.number(least=math.nextafter(C, 1), most=math.nextafter(1 - C, 0))
    estimate = given.number(near=alpha)
    given.assume(estimate != alpha)

    run = learn(clipped_logit_call(estimate, digits=given.digits))

    expect.exact(run)
    gap = abs(run.result - clipped_logit_call(alpha, digits=given.digits).expected)
    slope = max(0, gap - expect.rounding) / abs(mpmath.mpf(estimate) - alpha)
    expect.at_most("slope", slope, given.setting("lipschitz"))


def logit(p):
    return (p / (1 - p)).log()


def secant_slope(alpha, estimate):
    """An enclosure of |logit(α̂) − logit(α)| / |α̂ − α|."""
    return abs(logit(arb(estimate)) - logit(arb(alpha))) / abs(arb(estimate) - arb(alpha))


@check(Evidence.FORMAL)
def test_theorem(coq, expect, settings):
    """The lemma holds with 5, and with another constant just if that is ≥ 2 + 2cosh(½)."""
    coq.proves("clipped_logit")
    coq.states("clipped_logit", {}, constant=CLAIM.settings["lipschitz"].default)
    coq.proves("sharp_constant")
    with ctx.workprec(200):
        expect.at_most("2 + 2cosh(½)", 2 + 2 * arb(0.5).cosh(), settings.lipschitz)


@check(Evidence.INTERVAL, headline="largest slope")
def test_slope_is_below_the_constant(expect, settings):
    """logit′ = 1/(p(1 − p)) is below the constant at every point of [c, 1 − c]."""
    constant = arb(settings.lipschitz)
    with ctx.workprec(200):
        c = 1 / (1 + arb(0.5).exp())
        # If the constant is too low, points just inside the interval show it.
        for width in (1e-4, 1e-9, 1e-18):
            alpha, estimate = (c + width).mid(), (c + 2 * width).mid()
            if (slope := secant_slope(alpha, estimate)) > constant:
                pair = f"α = {alpha.str(22, radius=False)}, α̂ = {estimate.str(22, radius=False)}"
                with expect.about(f"counterexample: {pair}"):
                    expect.at_most("slope between the two", slope, constant)

        pieces, largest = [(c.lower(), (1 - c).upper())], arb(0)
        while pieces:
            low, high = pieces.pop()
            p = low.union(high)
            slope = 1 / (p * (1 - p))
            if slope < constant and high - low < 2**-12:  # narrow, so that the figure is tight
                largest = largest.max(slope.upper())
            elif high - low < 2**-100:
                raise Undecided("the constant is too near the sharp one to decide")
            else:
                middle = ((low + high) / 2).mid()
                pieces += [(low, middle), (middle, high)]
        expect.below("largest slope", largest, constant)


@check(Evidence.SYMBOLIC)
def test_sharp_constant(expect):
    """logit′ grows with |p − ½|, and reaches 2 + 2cosh(½) at both ends of the interval."""
    p, half = sympy.Symbol("p", positive=True), sympy.Rational(1, 2)
    slope = sympy.log(p / (1 - p)).diff(p)
    expect.identity("difference of logit′", slope, 1 / (p * (1 - p)))
    expect.identity("difference of its growth", slope, 4 / (1 - 4 * (p - half) ** 2))
    sharp = (2 + 2 * sympy.cosh(half)).rewrite(sympy.exp)
    for end in (sigmoid(-half), 1 - sigmoid(-half)):
        expect.identity("difference at the ends", slope.subs(p, end), sharp)
    expect.note("sharp constant", float(sharp))


@check(Evidence.WITNESS)
def test_four_and_a_quarter_fails(expect):
    """Between α = 0.3776 and α̂ = 0.3777, both inside the interval, the slope is above 4.25."""
    expect.below("c", 1 / (1 + arb(0.5).exp()), 0.3776)
    expect.below("4.25 over the slope", 4.25 / secant_slope(0.3776, 0.3777), 1)


@check(Evidence.WITNESS)
def test_no_constant_without_the_clip(expect):
    """For any L > 0, α = ½ and α̂ = σ(L) are less than ½ apart, but their logits are L apart."""
    L = sympy.Symbol("L", positive=True)
    estimate = sigmoid(L)
    expect.identity("difference of the odds", estimate / (1 - estimate), sympy.exp(L))
    expect.equal("α̂ is above 0", estimate.is_positive is True, True)
    expect.equal("α̂ is below 1", sympy.together(1 - estimate).is_positive is True, True)


@check(Evidence.PROPERTY, judges=FUNCTION)
def test_slope_on_a_grid(impl, expect, settings):
    """The slope of `clipped_logit`, measured across and beyond the interval, keeps the bound."""
    step = impl.by_type(1e-6, 1e-3)  # so that rounding moves a slope by less than 0.01
    for alpha in sorted([C, 1 - C - step, C - step, 1 - C, *(k / 100 for k in range(30, 71))]):
        low, high = (impl.run(clipped_logit_call(p)).result for p in (alpha, alpha + step))
        expect.row("slope", alpha=alpha, slope=(slope := abs(high - low) / step))
        with expect.about(f"counterexample: α = {alpha!r}, α̂ = {alpha + step!r}"):
            expect.at_most("slope", slope, settings.lipschitz + 2 * impl.rounding / step)
