"""The learner of Theorem 4.1 has next to no query to spare.

Assumptions
    A deterministic learner asks queries of at most two tokens. For some $v ≠ 0$, it finds every $W$
    exactly.
Statement
    That learner asks at least $d²$ queries.
Source
    This project's own.
"""

import mpmath
import numpy as np
import pytest

from attention_claims.authoring import (
    Attention,
    Claim,
    Evidence,
    Origin,
    Setting,
    as_mpf,
    cases,
    check,
    head_error,
)

CLAIM = Claim(
    id="query-lower-bound",
    statement="A deterministic learner with queries of at most two tokens needs d² of them.",
    source="ours",
    origin=Origin.OURS,
    position=210,
    settings={"d": Setting(3, 2, 6, "the width of a token")},
)

DIGITS = 60
STEP = 0.01
# Of the 60 digits, Newton's method aims at 55, and a last evaluation from the definition asks 50.
AIM, AGREEMENT = 1e-55, 1e-50


def model_of(parameters, d):
    """v, then the two factors of W, so that the rank stays what it was."""
    v, (left, right) = parameters[:d], parameters[d:].reshape(2, d, -1)
    return Attention((left @ right.T)[None], v[None])


def answers(parameters, d, batches, digits=None):
    function = model_of(parameters, d).function(digits)
    return np.concatenate([function(X if digits else X.astype(float)) for X in batches])


def jacobian(parameters, d, batches):
    centre, steps = parameters.astype(float), 1e-5 * np.eye(len(parameters))
    gaps = [answers(centre + h, d, batches) - answers(centre - h, d, batches) for h in steps]
    return np.array(gaps).T / 2e-5


def lookalike(start, d, batches, y, dropped):
    """Step where only the dropped query would see it, then return to the other answers."""
    direction = np.linalg.pinv(jacobian(start, d, batches))[:, dropped]
    parameters = start + direction * (STEP / np.linalg.norm(direction))
    kept = np.arange(len(y)) != dropped
    for _ in range(20):  # Newton's method: a float64 Jacobian gains about 8 digits a step
        misfit = (answers(parameters, d, batches, DIGITS) - y)[kept]
        if abs(misfit).max() < AIM:
            break
        inverse = np.linalg.pinv(jacobian(parameters, d, batches)[kept])
        parameters = parameters - inverse @ misfit.astype(float)
    return model_of(parameters, d)


@pytest.fixture
def run_of(impl, draw, settings):
    def run(rank, **given):
        W = cases.exactly_low_rank(draw, settings.d, rank)
        model = Attention.of([(W, draw.vector(settings.d))])
        instance = draw.instance(impl.function, model, digits=DIGITS, **given)
        return impl.run(instance, keep_transcript=True)

    return run


def show_each_query_is_needed(expect, run, rank):
    (head,), d = run.instance.model.heads, run.instance.model.d
    batches, y = [X for X, _ in run.transcript], np.concatenate([y for _, y in run.transcript])
    expect.equal("queries", run.queries, d + rank * (2 * d - rank))
    U, s, Vt = np.linalg.svd(head[0].astype(float))
    factors = np.array([U[:, :rank], Vt[:rank].T]) * np.sqrt(s[:rank])
    start = as_mpf(np.concatenate([head[1].astype(float), factors.ravel()]))
    with mpmath.workdps(DIGITS):
        for dropped in range(len(y)):
            other = lookalike(start, d, batches, y, dropped)
            theirs = [other.by_definition(query) for X in batches for query in X]
            with expect.about(f"without query {dropped}"):
                expect.at_most(
                    "gap in the other answers", np.delete(abs(y - theirs), dropped).max(), AGREEMENT
                )
                # A step of 0.01 in the factors moves W or v by about as much; 1e-5 is still far
                # above the agreement.
                expect.at_least("distance", head_error(other.heads[0], head), 1e-5)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """Every deterministic learner with queries of at most two tokens needs d² of them."""
    coq.proves("query_lower_bound")
    coq.states("query_lower_bound", {"d": 7}, queries=7**2, tokens=2)


@check(Evidence.PROPERTY, judges="learn_single_head", reference_only=True, headline="distance")
def test_full_rank(impl, expect, run_of, settings):
    """Each of the d + d² queries of one run is needed."""
    show_each_query_is_needed(expect, run_of(settings.d), settings.d)


@check(Evidence.PROPERTY, judges="learn_low_rank_optimal", reference_only=True)
def test_low_rank(impl, expect, run_of):
    """Each of the d + r(2d − r) queries of one run at rank 1 is needed, among heads of rank 1."""
    show_each_query_is_needed(expect, run_of(1, max_rank=1), 1)
