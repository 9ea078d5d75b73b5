"""Merging heads and reordering them are the only ways in which two models can be the same.

Statement
    Merge the heads that have equal $W$, by adding their $v$. Then drop each head whose $v$ is 0.
    The heads that are left are the canonical heads, and they compute the same function.

    Two models compute the same function exactly when their canonical heads agree, up to order.
Source
    Paper B, which we know from its abstract and a reader's notes.
"""

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import strategies as st

from attention_claims.authoring import (
    Attention,
    Claim,
    Draw,
    Evidence,
    Origin,
    cases,
    check,
    definition,
    strategies,
    symbols,
)

CLAIM = Claim(
    id="canonical-form",
    statement="Two models compute one function exactly when their canonical heads agree.",
    source="B",
    origin=Origin.RECONSTRUCTED,
    position=110,
    findings={
        "two-tokens-are-not-enough": "The heads (W, v) and (−W, v) agree with the one head "
        "(0, 2v) on every query of one or two tokens. Several heads need longer queries.",
    },
)

DIGITS = 80
# The oracle is good to 1e-80 on answers of order 1, so a gap on either side of this is clear.
RESOLUTION = 1e-60


def separating_query(draw, first, second):
    """The query [q + u; q × m] with the widest gap between two models, and that gap.

    The gap is a rational function of m with fewer zeros than the two have heads together.
    """
    u, q = draw.normal(2, first.d)
    queries = [np.array([q + u, *[q] * m]) for m in range(len(first.W) + len(second.W) + 1)]
    one, other = first.function(DIGITS), second.function(DIGITS)
    with mpmath.workdps(DIGITS):
        gaps = [abs(one(X[None]) - other(X[None]))[0] for X in queries]
    return queries[np.argmax(gaps)], max(gaps)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """The canonical heads keep the function, and equal functions have equal canonical heads."""
    coq.proves("canonical_form")


@check(Evidence.SYMBOLIC)
def test_merging_and_dropping(expect):
    """On the definition, at N = d = 2, heads with one W add their v, and v = 0 adds nothing."""
    X, W, (a, b) = symbols("x", 2, 2), symbols("W", 2, 2), symbols("v", 2, 2)
    apart = definition.attention(X, [(W, a), (W.T, 0 * a), (W, b)], sympy.exp)
    expect.identity(
        "difference on the definition", apart, definition.attention(X, [(W, a + b)], sympy.exp)
    )


PAIRS = {
    "W-differs-by-1e-12": lambda W, v: [(W[0], v[0]), (W[1] + 1e-12 * W[2], v[1])],
    "v-differs-by-1e-12": lambda W, v: [(W[0], v[0] + 1e-12 * v[2]), (W[1], v[1] - 1e-12 * v[2])],
    "v-exchanged": lambda W, v: [(W[0], v[1]), (W[1], v[0])],
    "W-transposed": lambda W, v: [(W[0].T, v[0]), (W[1], v[1])],
    "one-head-split": lambda W, v: [(W[0], v[0]), (W[1], v[1] - v[2]), (W[2], v[2])],
}


@check(Evidence.WITNESS, headline="gap")
@pytest.mark.parametrize("change", PAIRS)
def test_a_query_tells_them_apart(expect, draw, change):
    """A query tells these two models apart, although their V agree up to rounding."""
    parts = draw.heads(3, 3)
    first, second = Attention.of(parts.heads[:2]), Attention.of(PAIRS[change](parts.W, parts.v))
    query, _ = separating_query(draw, first, second)
    gap = abs(first.enclosure(query) - second.enclosure(query))  # apart from the oracle
    expect.at_least("gap", gap, RESOLUTION)
    expect.note("tokens in the query", len(query))


@check(Evidence.WITNESS)
def test_two_tokens_are_not_enough(expect):
    """At d = 2, two different models agree up to two tokens, and three tell them apart."""
    W, v = symbols("W", 2, 2), symbols("v", 2)
    for length in (1, 2):
        X = symbols("x", length, 2)
        pair = definition.attention(X, [(W, v), (-W, v)], sympy.exp)
        expect.identity("difference", pair, definition.attention(X, [(0 * W, 2 * v)], sympy.exp))
    X, W, v = np.outer([2.0, 1, 1], [1, 0]), np.diag([1, 0]), np.array([1, 0])
    pair, single = Attention.of([(W, v), (-W, v)]), Attention.of([(0 * W, 2 * v)])
    gap = abs(pair.enclosure(X) - single.enclosure(X))
    expect.at_least("gap at three tokens", gap, 0.01)  # any enclosure that leaves out 0 would do


@check(Evidence.PROPERTY)
def test_search_for_another_ambiguity(expect, search):
    """Hypothesis finds no two models whose functions and canonical forms disagree on equality."""
    multiples = st.lists(
        st.tuples(st.sampled_from([-1, 0, 1, 2]), st.integers(-1, 1)), min_size=1, max_size=3
    )

    @search(st.tuples(multiples, multiples, strategies.seeds))
    def equal_just_when_canonically_equal(example):
        draw = Draw(example[2])
        W, v = draw.matrix(2), cases.on_grid(draw.vector(2))
        models = [Attention.of((s * W, t * v) for s, t in heads) for heads in example[:2]]
        forms = [{(*W.flat, *v) for W, v in model.canonical().heads} for model in models]
        with expect.about(f"heads as multiples of one (W, v): {example[0]} and {example[1]}"):
            _, gap = separating_query(draw, *models)
            expect.equal("same function", gap < RESOLUTION, forms[0] == forms[1])
