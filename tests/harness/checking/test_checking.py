"""The judge's parts, one at a time."""

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from attention_claims.contract.numbers import as_mpf
from attention_claims.harness.checking import conditioning, rates, sensing
from attention_claims.harness.checking.expect import Expect
from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.instances.limits import LimitedOracle, LimitExceeded, Limits
from attention_claims.harness.outcomes import Errored, Undecided, Violated
from attention_claims.harness.truth.models import Transformer
from attention_claims.harness.truth.noise import SHAPES, Noise


@pytest.mark.parametrize(
    ("query", "breach"),
    [(np.zeros((4, 1, 2)), "queries"), (np.zeros((3, 2)), "length"), ([[0.8, 0.601]], "norm")],
)
def test_a_breach_is_unanswered_and_remembered(query, breach):
    oracle = LimitedOracle(lambda X: X[:, 0, 0], 2, Limits(queries=3, length=2, token_norm=1))
    with pytest.raises(LimitExceeded, match=breach):
        oracle(query)
    assert oracle.queries == 0
    oracle(np.full((3, 2, 2), 0.5**0.5))  # at every limit
    assert breach in oracle.breach


@pytest.mark.parametrize("digits", [None, 40])
@pytest.mark.parametrize("shape", SHAPES)
def test_noise_is_bounded_real_and_repeatable(shape, digits):
    draw = Draw("noise")
    model, X = draw.head(3), draw.normal(50, 2, 3)
    oracle = draw.instance("learn_single_head", model, noise=Noise(shape, 1e-3)).oracle()
    assert oracle.tolerance == 1e-3
    noisy = Noise(shape, 1e-3).added_to(model.function(digits))
    with mpmath.workdps(40):
        gaps = abs(noisy(X) - model.function(digits)(X))
        assert 0.5e-3 < gaps.max() <= 1e-3 + 1e-15
        assert abs(noisy(X[::-1])[::-1] - noisy(X)).max() < 1e-15


@settings(deadline=None, max_examples=60)
@given(
    st.integers(0, 10**6),
    st.lists(st.integers(0, 3), min_size=1, max_size=6),
    st.sampled_from([1e-30, 1, 300, 1e20]),
    st.booleans(),
)
def test_the_precise_oracle_is_the_plain_definition(seed, order, scale, fine_tokens):
    draw = Draw(seed)
    model = draw.heads(3, 2).at_precision(50)
    X = draw.normal(2, 4, 3)[:, order] * scale
    X[1, -1] = X[0, -1]
    with mpmath.workdps(150):
        X = as_mpf(X) / 3 if fine_tokens else X
        oracle = model.function(50)
        for answers in (oracle(X), oracle(X)):  # the second comes from the cache
            for query, answer in zip(X, answers, strict=True):
                assert abs(answer - model.by_definition(query)) <= 1e-50 * abs(answer)


@pytest.mark.parametrize("method", ["at_most", "below", "at_least", "equal"])
@pytest.mark.parametrize("value", [np.nan, mpmath.nan, np.inf, -np.inf, arb(1, 1)])
def test_nan_infinity_and_overlapping_balls_never_pass(method, value):
    with pytest.raises(Violated):
        getattr(Expect(), method)("x", value, 1)


@pytest.mark.parametrize(("value", "bound"), [(0, np.inf), (0, np.nan), (np.array([]), 1)])
def test_a_comparison_that_shows_nothing_is_an_error(value, bound):
    with pytest.raises(Errored):
        Expect().at_most("x", value, bound)


def test_the_worst_value_is_kept_even_below_float64():
    expect = Expect()
    for exponent in (-999, -995, -997):
        expect.at_most("error", mpmath.mpf(10) ** exponent, mpmath.mpf(10) ** -990)
    assert expect.observations["error"].value == "1.0e-995"


def test_a_false_identity_fails():
    t = sympy.Symbol("t")
    with pytest.raises(Violated):
        Expect().identity("difference", 1 / (1 + sympy.exp(-t)), 1 / (1 + sympy.exp(t)))


def test_the_learners_seed_is_not_the_instances():
    draw = Draw(0)
    first, second = (draw.instance("learn_single_head", draw.head(2)) for _ in range(2))
    assert first.seed != second.seed
    assert np.random.default_rng(first.seed).random() != Draw(0).rng.random()


def test_rates_agree_with_closed_forms():
    assert rates.clopper_pearson(20, 20) == (pytest.approx(0.025 ** (1 / 20)), 1)
    assert rates.clopper_pearson(0, 20) == (0, pytest.approx(1 - 0.025 ** (1 / 20)))
    assert rates.allowed_failures(4, 0.01) == 3  # 0.01⁴ < 1e-6 < 4·0.01³
    with pytest.raises(ValueError, match="too few"):
        rates.allowed_failures(2, 0.01)


def test_no_certificate_below_the_transition():
    draw = Draw("certificate")
    a, b = draw.normal(2, 19, 9)
    assert sensing.dual_certificate(a, b, draw.matrix(9, rank=1), 1).off_tangent > 1


x, n = sympy.Symbol("x", positive=True), sympy.Symbol("n", integer=True, positive=True)
A, B = sympy.MatrixSymbol("A", n, n), sympy.MatrixSymbol("B", n, n)


@pytest.mark.parametrize(
    ("left", "right", "outcome"),
    [
        (sympy.atan(x) + sympy.atan(1 / x), sympy.pi / 2, Undecided),
        (sympy.floor(x) + sympy.floor(x + sympy.S.Half), sympy.floor(2 * x), Undecided),
        (x + sympy.Rational(1, 10**40), x, Violated),
        (A * B, B * A, Violated),
        (sympy.Function("f")(x), sympy.Function("f")(-x), Violated),
        (0.5 * x, 0.5 * x, Errored),
        (0.1 + 0.2, 0.30000000000000004, Errored),
    ],
)
def test_an_identity_is_violated_only_by_a_counterexample(left, right, outcome):
    with pytest.raises(outcome):
        Expect().identity("difference", left, right)


def test_an_identity_that_needs_simplifying_is_proved():
    expect = Expect()
    expect.identity("difference", sympy.sin(x) ** 2 + sympy.cos(x) ** 2, 1)
    assert expect.observations["difference"].passed


@pytest.mark.parametrize("ending", ["optimal_inaccurate", "user_limit", "error"])
def test_a_cross_check_that_cvxpy_cannot_stand_behind_is_undecided(monkeypatch, ending):
    import cvxpy

    def solve(problem, **options):
        if ending == "error":
            raise cvxpy.SolverError("failed")
        problem._status = ending

    monkeypatch.setattr(cvxpy.Problem, "solve", solve)
    with pytest.raises(Undecided, match="only our cross-check"):
        sensing.solve_with_cvxpy(np.eye(2), np.eye(2), np.ones(2))


@pytest.mark.parametrize(
    ("spread", "middle", "is_skipped"), [(0.1, -2, True), (0.1, -1.9, False), (0.5, -2, False)]
)
def test_units_are_skipped_only_if_they_cancel_outside_a_thin_wedge(spread, middle, is_skipped):
    A, w = np.array([[1, -1, 1, 0], [-spread, 0, spread, 1]]), np.array([1.0, middle, 1, 1])
    model = Transformer(np.eye(2)[None], A[None], w)
    instance = Draw("wedge").instance("learn_transformer", model)
    assert (conditioning.kinks(instance) == np.inf) == is_skipped
