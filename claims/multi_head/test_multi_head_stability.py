"""A small enough error in the answers moves the recovered heads only in proportion.

Assumptions
    The number $H$ of canonical heads is known, and each answer is within $τ$ of the truth.
Statement
    If $τ < τ_0$, then $4Hd² − 2H + 2d − 1$ queries give every head within $C·τ$. The constants $C$
    and $τ_0 > 0$ depend on the model and on the learner's random probes, and exist with
    probability 1.
Source
    Paper B, Theorem 5.2 in v3. The count is the paper's, and the procedure is ours.
"""

from dataclasses import replace

import mpmath
import numpy as np

from attention_claims.authoring import (
    Attention,
    Claim,
    Evidence,
    Noise,
    Origin,
    Setting,
    check,
    limits_of,
    ten_to,
    theorem,
)

from .precision_rule import GAP, outside, reference_digits_lost, validate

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
        "tolerance": Setting(
            1e-130, 1e-190, 1e-13, "the noise τ, relative to the largest entry of a v"
        ),
    },
    findings={
        "constant-grows-as-heads-approach": "C grows as the inverse cube of the gap between two "
        "heads, so the bound says little about heads that are close.",
    },
    validate=validate,
    outside=outside,
)

LEARNER = "learn_multi_head_stable"


@theorem(judges=LEARNER)
def test_guarantee(given, learn, expect):
    """Under noise τ, the error is at most C·τ. The paper gives no C, so the cap on it is ours."""
    d, H, tau = given.size("d"), given.size("heads"), given.real("tolerance")
    model = Attention(given.matrices(H, d), given.vectors(H, d))
    given.assume(len(model.canonical().W) == H, "H must be the number of canonical heads")

    run = learn(model, given.noise(tau * abs(model.v).max()), max_heads=H)

    expect.exact(run)  # under noise, that is to within C·τ
    expect.queries(run, 4 * H * d**2 - 2 * H + 2 * d - 1, tokens=2 * H + 1)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """For almost all probes there are such a C and τ₀, with B's count and lengths."""
    coq.proves("multi_head_stability")
    limits = limits_of(LEARNER, d=7, max_heads=5).in_coq()
    coq.states("multi_head_stability", {"d": 7, "H": 5}, **limits)


def noisy(instance, tau):
    return replace(instance, noise=Noise("random", tau))


def slope(x, y):
    """The exponent of the power law that fits best."""
    return np.polyfit(*([float(mpmath.log10(value)) for value in axis] for axis in (x, y)), 1)[0]


@check(Evidence.PRECISION, judges=LEARNER, reference_only=True, headline="|slope − 1|")
def test_error_is_linear_in_the_noise(impl, expect, draw, settings):
    """With the probes fixed, the error is C·τ over 40 decades of τ."""
    H, model = settings.heads, draw.heads(settings.d, settings.heads)
    model.W[1:2] = model.W[0] + settings.gap * (model.W[1:2] - model.W[0])
    start = reference_digits_lost(H)
    instance = draw.instance(LEARNER, model, digits=start + 60, max_heads=H)
    taus = [ten_to(-start - decades) for decades in range(0, 41, 10)]
    errors = [impl.run(noisy(instance, tau)).error for tau in taus]
    for tau, error in zip(taus, errors, strict=True):
        expect.row("error by noise", tau=tau, error=error)
    expect.note("C", errors[-1] / taus[-1])
    expect.at_most("|slope − 1|", abs(slope(taus, errors) - 1), 1e-3)  # second order is far smaller


@check(Evidence.PRECISION, judges=LEARNER, reference_only=True)
def test_constant_grows_as_heads_approach(impl, expect, draw):
    """C grows as gap⁻³, as the residue of a pole does beside its neighbour."""
    (W, step), v = draw.heads(2, 2).W, draw.heads(2, 2).v
    # Another term grows as gap⁻², and one unlucky probe can make its constant far larger. So the
    # gaps must be tiny before the cube is sure to lead.
    gaps, constants, tau = [1e-12, 1e-14, 1e-16, 1e-18], [], ten_to(-90)
    instance = draw.instance(LEARNER, Attention(np.array([W, W]), v), digits=120, max_heads=2)
    for gap in gaps:
        with mpmath.workdps(120):
            model = Attention(np.array([W, W + step * mpmath.mpf(gap)]), v).at_precision(120)
        constants.append(impl.run(noisy(replace(instance, model=model), tau)).error / tau)
        expect.row("C by gap", gap=gap, C=constants[-1])
    expect.at_most("|exponent + 3|", abs(slope(gaps, constants) + 3), 0.1)  # tells −3 from −2
