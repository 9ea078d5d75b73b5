"""The parameters of several heads are not determined by the function that they compute.

Assumptions
    The model has $H ≥ 2$ heads.
Statement
    Some other parameters compute the same function. In particular, take any matrix $W$ and any
    vector $b$. The heads $(W, λ_h·b)$ compute one and the same function for all weights $λ_h ≥ 0$
    that add up to 1.
Source
    Paper A, Proposition 7.1 in v1. The paper proves it for the heads $(W, λ_h·b)$. For all other
    models we count another order of the heads as other parameters. That reading is ours.
"""

import numpy as np
import pytest
import sympy

from attention_claims.authoring import (
    Attention,
    Claim,
    Evidence,
    Origin,
    Setting,
    cases,
    check,
    definition,
    symbols,
)

CLAIM = Claim(
    id="multi-head-non-identifiability",
    statement="Heads that share W compute the same function however they split their total v.",
    source="A v1 Prop 7.1",
    origin=Origin.STATED,
    position=90,
    settings={
        "d": Setting(3, 1, 32, "the width of a token"),
        "heads": Setting(3, 2, 32, "H; the proposition needs H ≥ 2"),
    },
    findings={
        "limits-of-the-statement": "The proposition is about every model, and v1's proof covers "
        "only heads that share W: with different W, trading v changes the function. It is true of "
        "every model with H ≥ 2 if another order of the heads counts as other parameters.",
    },
)


def split_model(draw, W, b, heads):
    """The heads (W, λ_h·b), for a random λ in 1024ths, so that the parts sum to b exactly."""
    shares = draw.rng.multinomial(1024, draw.rng.dirichlet(np.ones(heads))) / 1024
    return Attention.of((W, share * b) for share in shares)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """The paper's construction works, and the proposition holds of every model with H ≥ 2."""
    coq.proves("shared_W_construction")
    coq.proves("non_identifiability")


@check(Evidence.SYMBOLIC)
@pytest.mark.parametrize("heads", [2, 3])
def test_on_the_definition(expect, heads):
    """The whole definition, run on symbols at N = d = 2, agrees."""
    X, W, b = symbols("x", 2, 2), symbols("W", 2, 2), symbols("b", 2)
    shares = [*symbols("lambda", heads - 1)]
    shares.append(1 - sum(shares))
    split = definition.attention(X, [(W, b * share) for share in shares], sympy.exp)
    expect.identity("difference", split, definition.attention(X, [(W, b)], sympy.exp))


@check(Evidence.PROPERTY, judges="learn_single_head", reference_only=True, headline="differences")
def test_identical_transcripts(impl, expect, draw, settings):
    """One learner asks two different models the same queries and gets the same 40-digit answers."""
    W, b = draw.matrix(settings.d), cases.on_grid(draw.vector(settings.d))
    first = split_model(draw, W, b, settings.heads)
    second = Attention.of((W, b * (h == 0)) for h in range(settings.heads))
    first = Attention(first.W, first.v[np.argsort(abs(first.v).sum(axis=1))])  # least share first
    # The first head has at most half of b in one model, and all of it in the other.
    expect.at_least(
        "distance between the models", abs(first.v - second.v).max() / abs(b).max(), 0.5
    )

    transcripts = []
    for model in (first, second):
        instance = draw.instance("learn_single_head", model, "a split", digits=40, norm_bound=2.0)
        run = impl.run(instance, keep_transcript=True)
        impl.spends(run, settings.d + settings.d**2)
        transcripts.append(
            np.concatenate([part.ravel() for pair in run.transcript for part in pair])
        )
    expect.equal("differences", int((transcripts[0] != transcripts[1]).sum()), 0)


@check(Evidence.WITNESS)
def test_limits_of_the_statement(expect):
    """One head has no split to vary. With two W, a new split changes F."""
    X = np.array([[1.0], [2.0]])

    def gap(first, second):
        return abs(Attention.of(first).enclosure(X) - Attention.of(second).enclosure(X))

    # The gaps are about 0.1. Any enclosure that leaves out 0 would do.
    expect.at_least("gap when one head's v changes", gap([([[1]], [1])], [([[1]], [0.5])]), 0.01)
    expect.at_least("gap when one head's W changes", gap([([[1]], [1])], [([[2]], [1])]), 0.01)
    even, uneven = ([([[1]], [share]), ([[-1]], [1 - share])] for share in (0.5, 0.25))
    expect.at_least("gap when different W trade v", gap(even, uneven), 0.01)
