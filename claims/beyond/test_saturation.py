"""Many heads can be recovered from answers in float64, with their number unknown.

Assumptions
    - $d ≥ 2$, every $W_h$ has rank at least 2, and no two $W_h$ are proportional.
    - Each head's effect on the answers is well above rounding. We check gaps between heads down to
      0.001, and a $v$ down to 0.0001 of the others. Near rounding the result can be wrong.
Statement
    The learner returns the canonical heads within $10⁻⁶$, or it refuses.
Source
    This project's own, as are the cap on its queries and the rate of success that it must reach.
    Paper B reports no success in 100 tries at eight heads, with answers in float64.
"""

import numpy as np
import pytest

from attention_claims.authoring import (
    RELATIVE,
    Attention,
    Claim,
    Evidence,
    NotIdentifiable,
    Origin,
    Setting,
    cases,
    check,
    theorem,
)

from ..multi_head.precision_rule import are_parallel

CLAIM = Claim(
    id="multi-head-saturation",
    statement="From float64 answers and with H unknown, saturation gives every head "
    "that stands well above rounding, or refuses.",
    source="ours",
    origin=Origin.OURS,
    position=240,
    settings={
        "d": Setting(3, 2, 64, "the width of a token"),
        "heads": Setting(8, 1, 16, "H, which the learner is not told"),
    },
)

LEARNER = "learn_multi_head_by_saturation"


@theorem(judges=LEARNER, headline=RELATIVE)
def test_guarantee(given, learn, expect):
    """Every canonical head is found, where decoding would need about six more digits for each."""
    d, H = given.size("d", least=2), given.size("heads")
    model = Attention(given.matrices(H, d), given.vectors(H, d))
    ranks = [int(np.linalg.matrix_rank(W)) for W in model.canonical().W]
    given.assume(min(ranks, default=0) >= 2, "every W_h must have a rank of 2 or more")
    given.assume(not are_parallel(model.canonical().W), "no two W_h may be proportional")

    run = learn(model, max_rank=given.pick((None, given.bound_on(max(ranks), most=d))))

    expect.exact(run)
    expect.queries(run)


def problem(draw, model, label="Gaussian weights", max_rank=None):
    return draw.instance(LEARNER, model, label, max_rank=max_rank)


@check(Evidence.STATISTICAL, judges=LEARNER)
def test_success_rate(impl, draw, effort):
    """With one try each, nearly all Gaussian models are recovered, and none wrongly."""
    impl.succeeds((problem(draw, draw.heads(4, 3)) for _ in range(effort(10, 20, 200))), rate=0.95)


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize(("w", "v"), [(1e3, 1), (1e-3, 1), (1, 1e3), (1, 1e-3)])
def test_any_scale(impl, draw, w, v):
    """No bound on the weights is given, and W or v may be 1,000 times larger or smaller."""
    model = draw.heads(3, 3)
    impl.solve(problem(draw, Attention(w * model.W, v * model.v), "scaled"))


@check(Evidence.PROPERTY, judges=LEARNER)
@pytest.mark.parametrize("max_rank", [2, 5])
def test_with_a_bound_on_the_rank(impl, draw, max_rank):
    """Heads of rank 2 are recovered with a tight bound on the rank, and with a loose one."""
    model = Attention.of((draw.matrix(12, rank=2), draw.vector(12)) for _ in range(2))
    impl.solve(problem(draw, model, "rank 2", max_rank))


@check(Evidence.PROPERTY, judges=LEARNER)
def test_never_a_wrong_model(impl, expect, draw, effort):
    """Heads as close as 1e-3, as weak as 1e-4 or degenerate get the right answer or a refusal."""
    models = [cases.mixed_heads(draw) for _ in range(effort(4, 4, 200))]
    models += [(cases.MULTI_HEAD[k](draw), [k]) for k in ("doubled-W", "negated-W", "one-zero-W")]
    instances = [problem(draw, model, ", ".join(kinds)) for model, kinds in models]
    too_low = Attention.of((draw.matrix(12, rank=4), draw.vector(12)) for _ in range(2))
    refused = []
    for instance in [*instances, problem(draw, too_low, "rank above the bound", 2)]:
        refused.append(bool((run := impl.run(instance)).refusal))
        if not run.refusal:
            impl.require(run, impl.rounding)
    expect.note("share refused", np.mean(refused))
    impl.solve(problem(draw, draw.heads(2, 2)))  # refusing all is no answer


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_goes_further(impl, draw):
    """The reference polishes to 1e-12, handles rank 1 and W = 0, and refuses by name."""
    impl.solve(problem(draw, draw.heads(8, 6)), 1e-12)
    special = [(draw.matrix(4, rank=rank), draw.vector(4)) for rank in (4, 1, 0)]
    impl.solve(problem(draw, Attention.of(special), "ranks 4, 1 and 0"), impl.rounding)
    impl.solve(problem(draw, cases.MULTI_HEAD["no-canonical-head"](draw), "no head"), impl.rounding)
    impl.refuses(
        problem(draw, cases.MULTI_HEAD["doubled-W"](draw), "proportional"), NotIdentifiable
    )
    impl.refuses(problem(draw, draw.heads(12, 2), "rank above the bound", 3), NotIdentifiable)
