"""A head of rank ≤ r can be recovered with one query for each free parameter.

Statement
    Choosing probes adaptively, d + r(2d − r) queries recover the head, with no convex program.
    In a random basis, r columns span W's column space, and r rows then fix each other column.
Assumptions
    v ≠ 0 and rank W ≤ r.
Source
    This project's own. Paper A's learner needs about three times as many queries.
Checked
    The count; a true rank below the bound; zero rows and columns; the error following the
    precision. Recovery is tested, not proved.
"""

import numpy as np
import pytest

from attention_claims.authoring import (
    Attention,
    Claim,
    Evidence,
    NotIdentifiable,
    Origin,
    Setting,
    cases,
    check,
    head_error,
    luck,
    ten_to,
)

from ..single_head import probe_rule

CLAIM = Claim(
    id="optimal-low-rank",
    statement="d + r(2d − r) queries, one for each free parameter, recover a head of rank ≤ r.",
    source="ours",
    origin=Origin.OURS,
    position=200,
    settings={
        "d": Setting(24, 1, 768, "the width of a token"),
        "rank": Setting(3, 1, 768, "the bound r on W's rank"),
    },
    validate=lambda s: "rank must be at most d" if s.rank > s.d else None,
    float32=True,
)

LEARNER = "learn_low_rank_optimal"

# As in exact-recovery, with one digit more for the conditioning of r random columns.
DIGITS_LOST = 11


def accuracy(impl):
    return impl.by_type(1e-8, 1e-2)


def problem(draw, W, r, label, v=None, digits=None):
    head = Attention.of([(W, draw.vector(len(W)) if v is None else v)])
    return draw.instance(LEARNER, head, label, digits=digits, max_rank=r)


def learn(impl, draw, W, r, label, v=None, digits=None, within=None):
    d, within = len(W), within or (ten_to(DIGITS_LOST - digits) if digits else accuracy(impl))
    run = impl.solve(problem(draw, W, r, label, v, digits), within, forgive=luck.with_probes)
    impl.spends(run, d + r * (2 * d - r), longest=2)


@check(Evidence.STATISTICAL, judges=LEARNER)
def test_is_reliable(impl, draw):
    """First tries fail no more often than luck explains."""
    impl.is_reliable(
        lambda: problem(draw, draw.matrix(4, rank=2), 2, "Gaussian factors"),
        accuracy(impl),
        forgive=luck.with_probes,
        rate=probe_rule.success_rate(impl),
    )


@check(Evidence.PROPERTY, judges=LEARNER, headline="queries")
def test_count_and_recovery(impl, draw, settings):
    """d + r(2d − r) queries of at most two tokens recover the head."""
    learn(
        impl, draw, draw.matrix(settings.d, rank=settings.rank), settings.rank, "Gaussian factors"
    )


def with_zeros(draw, rows, columns):
    W = draw.matrix(8, rank=2)
    W[rows], W[:, columns] = 0, 0
    return W


EDGE_CASES = {
    "rank-below-the-bound": lambda draw: (draw.matrix(8, rank=1), 4),
    "zero-W": lambda draw: (np.zeros((8, 8)), 2),
    "first-rows-zero": lambda draw: (with_zeros(draw, [0, 1, 2], []), 2),
    "first-columns-zero": lambda draw: (with_zeros(draw, [], [0, 1, 2]), 2),
    "one-entry": lambda draw: (np.diag(np.arange(8) == 6) * 1.5, 1),
    "unequal-singular-values": lambda draw: (draw.matrix(8, 1, 1) + draw.matrix(8, 1e-5, 1), 2),
    "full-rank": lambda draw: (draw.matrix(4), 4),
    "d-is-1": lambda draw: (draw.matrix(1), 1),
}


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case(impl, draw, case):
    """The rank may be below the bound, and rows, columns and entries of v may be 0."""
    W, r = EDGE_CASES[case](draw)
    for v in (None, -np.eye(len(W))[-1]):
        learn(impl, draw, W, r, case, v)


@check(Evidence.PROPERTY, judges=LEARNER)
def test_steep_heads(impl, draw):
    """With entries of W up to 20, a result still fits the answers that it got, or there is none."""
    for d in (1, 1, 1, 2, 2, 3):
        instance = problem(draw, cases.steep_matrix(draw, d), d, "entries up to 20")
        impl.fits_or_fails(instance, accuracy(impl))


@check(Evidence.PROPERTY, judges=LEARNER)
def test_wide_head(impl, draw):
    """The count suffices at d = 96 and rank 8 too."""
    # In float32 the worst of 1,500 probes, times the skeleton's conditioning, leaves two digits.
    learn(impl, draw, draw.matrix(96, rank=8), 8, "d = 96", within=impl.by_type(1e-8, 1e-1))


@check(Evidence.PRECISION, judges=LEARNER, precise=True)
@pytest.mark.parametrize("digits", [30, 300])
def test_error_follows_precision(impl, draw, digits):
    """The error is rounding alone, so it falls with the precision."""
    learn(impl, draw, cases.exactly_low_rank(draw, 6, 2), 2, "Gaussian factors", digits=digits)


@check(Evidence.PROPERTY)
def test_a_check_column_shows_a_higher_rank(expect, draw, reference):
    """The reference's optional check costs d − r queries. It passes rank 2, and refuses rank 3."""
    d, r, outcomes = 8, 2, {}
    for rank in (2, 3):
        model = draw.head(d, rank=rank)
        oracle = draw.instance("learn_single_head", model).oracle()
        try:
            head = reference.learn_low_rank_optimal(
                oracle, max_rank=r, check_columns=1, rng=draw.rng
            )
        except NotIdentifiable:
            outcomes[rank] = "refused"
        else:
            expect.at_most(
                "relative error", head_error(head, model.heads[0]), 1e-8
            )  # as `accuracy`
            expect.equal("queries", oracle.queries, d + r * (2 * d - r) + d - r)
    expect.equal("only the higher rank is refused", outcomes == {3: "refused"}, True)
