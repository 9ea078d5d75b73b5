"""A head of low rank can be recovered with one query for each free parameter.

Assumptions
    The answers are exact, $v ≠ 0$, and $W$ has rank at most $r ≤ d$.
Statement
    A randomised learner finds $W$ and $v$ with probability 1, from $d + r(2d − r)$ queries of at
    most two tokens. It needs no convex program.
Source
    This project's own.
"""

from attention_claims.authoring import (
    Attention,
    Claim,
    Evidence,
    NotIdentifiable,
    Origin,
    Setting,
    check,
    head_error,
    limits_of,
    theorem,
)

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
)

LEARNER = "learn_low_rank_optimal"


@theorem(judges=LEARNER, headline="queries")
def test_guarantee(given, learn, expect):
    """d + r(2d − r) queries of at most two tokens recover the head exactly."""
    d = given.size("d")
    r = given.size("rank", most=d)
    W, v = given.matrix(d, rank_at_most=r), given.vector(d, nonzero=True)

    run = learn(Attention(W[None], v[None]), max_rank=r)

    expect.exact(run)
    expect.queries(run, d + r * (2 * d - r), tokens=2)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """For almost all probes, exactly d + r(2d − r) queries recover a head of rank ≤ r."""
    coq.proves("optimal_low_rank")
    coq.states("optimal_low_rank", {"d": 7, "r": 3}, **limits_of(LEARNER, d=7, max_rank=3).in_coq())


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
            error = head_error(head, model.heads[0])
            expect.at_most("relative error", error, 1e-8)  # the function's allowance
            expect.equal("queries", oracle.queries, d + r * (2 * d - r) + d - r)
    expect.equal("only the higher rank is refused", outcomes == {3: "refused"}, True)
