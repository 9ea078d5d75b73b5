"""A matrix of low rank can be recovered from far fewer random measurements than it has entries.

Assumptions
    The vectors $a_i$ and $b_i$ are independent and standard Gaussian, for $i = 1, …, m$. Here
    $m ≥ C·r·2d$, for a large enough constant $C$.
Statement
    With probability $1 − exp(−Ω(m))$, every $d × d$ matrix $W$ of rank at most $r$ is the only
    matrix of least nuclear norm among those with the same measurements $a_iᵀ W b_i$.

    The reason is that the measurements are then restricted uniformly bounded (RUB). RUB of order
    $n$ means that every matrix $M$ of rank at most $n$ has
    $$C_1·‖M‖_F ≤ mean_i |a_iᵀ M b_i| ≤ C_2·‖M‖_F$$
    Order $k·r$ with $C_2/C_1 < √k$ suffices for recovery, for a whole number $k ≥ 2$.
Source
    Paper A, Theorem 5.1 in v1. It restates a theorem of Cai and Zhang (2015). We recall the form of
    RUB from their paper, and have not checked it against the text.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import sympy

from attention_claims.authoring import (
    Claim,
    Evidence,
    Origin,
    Undecided,
    check,
    clopper_pearson,
    relative_error,
    sensing,
    sensing_call,
    theorem,
)

from .low_rank_rule import (
    RATE,
    SETTINGS,
    accuracy,
    low_rank_sizes,
    measurements,
    outside,
    validate,
)

CLAIM = Claim(
    id="rop-recovery",
    statement="Least nuclear norm recovers a rank-r matrix from C·r·2d Gaussian rank-one values.",
    source="A v1 Thm 5.1",
    origin=Origin.STATED,
    position=40,
    settings=SETTINGS,
    findings={
        "success-rate-against-c": "The paper leaves C open. At the sizes that we measured, "
        "recovery goes from failing to mostly succeeding between C = 1.5 and C = 3.5.",
    },
    validate=validate,
    outside=outside,
    float32=True,
)

SOLVER = "min_nuclear_norm"


@theorem(judges=SOLVER)
def test_guarantee(given, learn, expect):
    """From m = C·r·2d Gaussian measurements, the program returns W."""
    d, r, m = low_rank_sizes(given)
    W = given.matrix(d, rank_at_most=r)

    expect.exact(learn(sensing_call(given.draw, W, m)))


@check(Evidence.FORMAL)
def test_theorem(coq):
    """Given RUB, W is the only minimiser of the nuclear norm, which is well defined."""
    coq.proves("nuclear_norm_well_defined")
    coq.proves("rub_recovery")


@check(Evidence.SYMBOLIC)
def test_expected_ratio(expect):
    """For Gaussian g, E|g| = √(2/π) and E g² = 1; and t ≤ (t² + F²)/(2F) for F > 0.

    These are the steps that bound the ratio's mean, which is not itself proved here. Given b,
    aᵀMb is Gaussian with deviation t = ‖Mb‖. At rank 1 that is |g|·F, where F = ‖M‖_F, so the
    mean is 2/π. At any rank E t² = F², so E t ≤ F and the mean is at most √(2/π).
    """
    g, t, F = sympy.symbols("g t F", positive=True)
    density = sympy.exp(-(g**2) / 2) / sympy.sqrt(2 * sympy.pi)
    primitive = -2 * density
    expect.identity("difference of the primitive", primitive.diff(g), 2 * g * density)
    mean = primitive.subs(g, sympy.oo) - primitive.subs(g, 0)
    expect.identity("difference of the mean", mean**2, 2 / sympy.pi)

    primitive = sympy.erf(g / sympy.sqrt(2)) - 2 * g * density
    expect.identity("difference of the second primitive", primitive.diff(g), 2 * g**2 * density)
    square = primitive.limit(g, sympy.oo) - primitive.subs(g, 0)
    expect.identity("difference of the mean square", square, 1)
    expect.identity("difference from a square", (t**2 + F**2) / (2 * F) - t, (t - F) ** 2 / (2 * F))


@check(Evidence.PROPERTY)
def test_rub_ratios_close_in(expect, draw, effort):
    """The extreme ratios that a search finds close in as m grows, until C2/C1 < √2 at order 2."""
    d, order, spreads = 8, 2, []
    for m in (64, 512, 8192):
        a, b = draw.normal(2, m, d)
        low, high = sensing.rub_extremes(a, b, order, draw.rng, starts=effort(1, 2, 10))
        expect.row("RUB ratios", m=m, lowest=low, highest=high)
        spreads.append(high / low)
    for wider, narrower in pairwise(spreads):
        expect.below("C2/C1, relative to the previous m", narrower / wider, 1)
    expect.below("C2/C1 at the largest m", spreads[-1], math.sqrt(2))
    # An extreme strays about √(2·order·d/m) = 0.06 from the mean; this allows 0.1.
    expect.at_least("lowest ratio", low, 2 / math.pi - 0.1)
    expect.at_most("highest ratio", high, math.sqrt(2 / math.pi) + 0.1)


@check(Evidence.STATISTICAL, judges=SOLVER, headline="successes")
@pytest.mark.parametrize("rank", ["rank-1", "full-rank-bound"])
def test_success_rate(impl, draw, effort, settings, rank):
    """With C·r·2d < d² measurements, the program returns W (our pass rule)."""
    r = 1 if rank == "rank-1" else settings.rank
    d, m = settings.d, measurements(settings, r)
    calls = (sensing_call(draw, draw.matrix(d, rank=r), m) for _ in range(effort(8, 16, 100)))
    impl.succeeds(calls, accuracy(impl), rate=RATE)


@check(Evidence.STATISTICAL, judges=SOLVER, reference_only=True)
def test_success_rate_against_c(impl, expect, draw, effort):
    """Success rises with C: the 95% intervals at C = 1.5 and C = 3.5 do not overlap."""
    trials = effort(12, 20, 50)
    for d, r in effort([(16, 1)], [(16, 1)], [(16, 1), (16, 2), (32, 4), (48, 1)]):
        intervals, shares = [], []
        for C in effort((1.5, 3.5), (1.5, 3.5), np.arange(1.5, 3.6, 0.25)):
            m = round(C * r * 2 * d)
            expect.below("m/d²", m / d**2, 1)
            calls = (sensing_call(draw, draw.matrix(d, rank=r), m) for _ in range(trials))
            endings = impl.tally(calls, accuracy(impl))
            expect.equal("crashes", endings["crashed"], 0)
            low, high = clopper_pearson(endings["solved"], trials)
            counts = {"trials": trials, "solved": endings["solved"], "gave_up": endings["refused"]}
            expect.row("success by C", d=d, r=r, C=float(C), **counts, low=low, high=high)
            intervals.append((low, high))
            shares.append(endings["solved"] / trials)
        overlap = intervals[0][1] - intervals[-1][0]
        expect.below("upper limit at C = 1.5, less the lower one at 3.5", overlap, 0)
        expect.below("success rate at C = 1.5", shares[0], 0.5)
        expect.at_least("success rate at C = 3.5", shares[-1], 0.5)


@check(Evidence.PROPERTY, judges=SOLVER)
def test_dual_certificate(impl, expect, draw):
    """W is returned where a dual certificate, checked in float64, makes it the only solution."""
    d, r, m = 9, 1, 72
    for _ in range(10):  # the theorem allows a rare instance that has no certificate
        call = sensing_call(draw, draw.matrix(d, rank=r), m, "a certified instance")
        found = sensing.dual_certificate(call.arguments["a"], call.arguments["b"], call.expected, r)
        if found.off_tangent < 0.9:  # well clear of 1, so that a solver can tell W from its rivals
            break
    else:
        raise Undecided("none of 10 instances had a clear certificate")
    # These margins are millions of times the rounding in the figures that they bound.
    expect.at_most("misfit on the tangent space", found.on_tangent, 1e-6)
    expect.at_least("injectivity on it", found.injectivity, 1e-3)
    impl.solve(call, accuracy(impl))


@check(Evidence.PROPERTY, judges=SOLVER)
def test_agrees_with_cvxpy(impl, expect, draw):
    """The result is feasible and minimal, also where that is not W. cvxpy only cross-checks."""
    tolerance = 1e-6 if impl.is_reference else impl.rounding  # cvxpy is asked for 1e-9
    for rank, m in ((6, 1), (6, 12), (3, 20), (1, 33)):
        call = sensing_call(draw, draw.matrix(6, rank=rank), m)
        a, b, t = call.arguments.values()
        theirs = sensing.solve_with_cvxpy(a, b, t)
        run = impl.run(replace(call, label="cross-checked by cvxpy", expected=theirs))
        if run.refusal == "NotConverged" and rank > 1:
            expect.row("gave up, outside the theorem", rank=rank, m=m)
            continue
        expect.at_most("misfit", relative_error(sensing.measure(a, b, run.result), t), tolerance)
        ratio = sensing.nuclear_norm(run.result) / sensing.nuclear_norm(theirs)
        expect.at_most("gap to cvxpy's nuclear norm", abs(ratio - 1), tolerance)
    # Near its minimum the norm is flat, so the minimisers agree only to a square root.
    expect.at_most("distance to cvxpy's W", run.error, math.sqrt(tolerance))
