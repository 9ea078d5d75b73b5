"""Noise hides nothing, unless the tokens are bounded.

Assumptions
    $v ≠ 0$, and each answer is within $τ$ of the truth. The learner may use tokens of norm $s$.
Statement
    For large enough $s$, the $d + d²$ queries give $W$ and $v$ within $C·τ/s$, where $C$ depends on
    the model alone.
Source
    This project's own remark on the hypotheses of paper A's Theorem 6.2.
"""

import numpy as np
import pytest
import sympy

from attention_claims.authoring import (
    SHAPES,
    Attention,
    Claim,
    Evidence,
    Noise,
    Oracle,
    Origin,
    Setting,
    check,
    definition,
    head_error,
    sigmoid,
    symbols,
)

CLAIM = Claim(
    id="unbounded-tokens",
    statement="With tokens of norm s, noise τ costs only about τ/s, so A's unit ball is needed.",
    source="ours",
    origin=Origin.OURS,
    position=230,
    settings={
        "d": Setting(4, 1, 32, "the width of a token"),
        "tau": Setting(1.0, 1e-3, 100, "the noise τ"),
    },
)


def learn_with_long_tokens(oracle, s):
    """In place of a reflection, lean each e_i towards v, so that u·v ≥ ‖v‖ even where v_i = 0."""
    E = np.eye(oracle.d)
    v = oracle(s * E[:, None]) / s
    direction = v / np.linalg.norm(v)
    U = E * np.where(v < 0, -1, 1) + direction
    Y = np.array([oracle([[s * u + q / s, q / s] for q in E]) for u in U])
    alpha = (Y - v / s) / (s * U @ v)[:, None]
    return np.linalg.solve(U, np.log(alpha / (1 - alpha))), v


@check(Evidence.FORMAL)
def test_theorem(coq):
    """Tokens of norm s cut the error to C·τ/s, and in the unit ball τ = ‖v‖ hides every W."""
    coq.proves("unbounded_tokens")
    coq.proves("unit_ball_hides_W")
    oracle = Oracle(Attention.of([(np.eye(7), np.ones(7))]).function(), 7)
    learn_with_long_tokens(oracle, 10.0)
    coq.states("unbounded_tokens", {"d": 7}, queries=oracle.queries, tokens=2)


@check(Evidence.SYMBOLIC)
def test_the_signal_grows_with_s(expect):
    """At d = 2, the probe (s·u, q/s) keeps its score, and multiplies the sigmoid by s."""
    W, (u, q, v), s = symbols("W", 2, 2), symbols("x", 3, 2), sympy.Symbol("s", positive=True)
    f = definition.attention(np.array([q / s + u * s, q / s]), [(W, v)], sympy.exp)
    expect.identity("difference", f, (q @ v) / s + s * (u @ v) * sigmoid(u @ W @ q))


@check(Evidence.PROPERTY, headline="error at s = 1e9")
@pytest.mark.parametrize("shape", SHAPES)
def test_error_falls_with_s(expect, draw, settings, shape):
    """Noise as large as the answers leaves an error of order τ/s, for dense and for sparse v."""
    d, tau = settings.d, settings.tau
    for v in (draw.vector(d, 1), np.eye(d)[0]):
        model = Attention.of([(draw.matrix(d, 1), v)])
        oracle = Oracle(Noise(shape, tau).added_to(model.function()), d, tolerance=tau)
        for power in (5, 7, 9):
            error = head_error(learn_with_long_tokens(oracle, 10.0**power), model.heads[0])
            # α is off by (2 + √d)·τ/s at most, the logit's slope is below 10, and there are d².
            bound = 10 * (2 + d**0.5) * d * tau / 10.0**power
            expect.at_most(f"error at s = 1e{power}", error, bound)


@check(Evidence.SYMBOLIC)
def test_in_the_unit_ball_noise_hides_everything(expect):
    """On three tokens whose values are within ±‖v‖, |f| ≤ ‖v‖ whatever the scores are."""
    # f is a mean of values x_i·v = ‖v‖·cos θ_i·‖x_i‖, each of which is ‖v‖·(1 − gap) with gap ≥ 0.
    size, gaps = sympy.Symbol("size", positive=True), sympy.symbols("gap:3", nonnegative=True)
    for sign in (1, -1):
        f = definition.average(
            symbols("score", 3), [sign * size * (1 - gap) for gap in gaps], sympy.exp
        )
        expect.equal(
            "|f| ≤ ‖v‖ at three tokens", sympy.factor(size - sign * f).is_nonnegative is True, True
        )
