"""A head of rank $r$ needs only $O(rd)$ queries, in place of $d²$.

Assumptions
    The answers are exact, $v ≠ 0$, and $W$ has rank at most $r$. Let $m = C·r·2d$, for a large
    enough constant $C$.
Statement
    A randomised learner finds $W$ and $v$ exactly from $d + m$ queries of at most two tokens, with
    probability $1 − exp(−Ω(m))$.
Source
    Paper A, Theorem 5.2 in v1 and Theorem 5.1 in v2.
"""

import numpy as np
import pytest

from attention_claims.authoring import (
    Attention,
    Claim,
    Evidence,
    NotIdentifiable,
    Origin,
    PrecisionLost,
    Setting,
    check,
    clopper_pearson,
    limits_of,
    theorem,
)

from . import low_rank_rule
from .low_rank_rule import (
    RATE,
    SETTINGS,
    accuracy,
    low_rank_sizes,
    measurements,
    validate,
)

# Up to this norm the paper's unscaled probes work in float64.
PLAIN_NORM = 1.0
# The norm of GPT-2's first head.
LARGE_NORM = 46.0


def outside(settings):
    if not 0.1 <= settings.norm <= PLAIN_NORM:
        return "our bounds on rounding are for 0.1 ≤ ‖W‖_F ≤ 1, where the paper's probes keep them"
    return low_rank_rule.outside(settings)


CLAIM = Claim(
    id="low-rank-recovery",
    statement="If v ≠ 0 and rank W ≤ r, then d + C·r·2d queries recover (W, v), almost always.",
    source="A v1 Thm 5.2",
    origin=Origin.STATED,
    position=50,
    settings=SETTINGS | {"norm": Setting(PLAIN_NORM, 1e-6, 1e4, "‖W‖_F")},
    findings={
        "unscaled-probes-saturate": "v1's Gaussian probes score about ‖W‖_F, so in float64 many "
        "measurements of a head with ‖W‖_F = 46 are infinite or NaN. Scaling the probes cures it.",
    },
    validate=validate,
    outside=outside,
    float32=True,
)

LEARNER = "learn_low_rank"


@theorem(judges=LEARNER, headline="queries")
def test_guarantee(given, learn, expect):
    """With m = C·r·2d, d + m queries of at most two tokens recover the head."""
    d, r, m = low_rank_sizes(given)
    W, v = given.matrix(d, rank_at_most=r), given.vector(d, nonzero=True)

    run = learn(Attention.of([(W, v)]), max_rank=r, measurements=m)

    expect.exact(run)
    expect.queries(run, d + m, tokens=2)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """Given RUB, d + m queries recover the head. So they do with any solver that returns W."""
    coq.proves("probes_meet_v_almost_surely")
    for name in ("low_rank_recovery_given_rub", "low_rank_recovery"):
        coq.proves(name)
        coq.states(name, {"d": 7, "m": 40}, **limits_of(LEARNER, d=7, measurements=40).in_coq())


@check(Evidence.STATISTICAL, judges=LEARNER)
@pytest.mark.parametrize("rank", ["rank-1", "full-rank-bound"])
def test_success_rate(impl, draw, effort, settings, rank):
    """With one try each, nearly all heads are recovered (our pass rule)."""
    r = 1 if rank == "rank-1" else settings.rank
    heads = (draw.head(settings.d, settings.norm, r) for _ in range(effort(8, 16, 100)))
    given = {"max_rank": r, "measurements": measurements(settings, r)}
    instances = (draw.instance(LEARNER, head, **given) for head in heads)
    impl.succeeds(instances, accuracy(impl), rate=RATE)


@check(Evidence.STATISTICAL)
def test_unscaled_probes_saturate(expect, draw):
    """Of 1,000 probes at ‖W‖_F = 46, many give infinities and NaN. Scaled ones give none."""
    model = draw.head(32, LARGE_NORM, rank=4)
    ((W, v),), (a, b) = model.heads, draw.normal(2, 1000, 32)

    def measured(scale):
        y = model.function()(np.stack([a + scale * b, scale * b], axis=1))
        alpha = (y - scale * b @ v) / (a @ v)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(alpha / (1 - alpha)) / scale

    # About 0.35 of the scores pass 37, and rounding sends roughly half of those out of (0, 1).
    is_lost = ~np.isfinite(measured(1))
    expect.at_least("share lost, unscaled", is_lost.mean(), 0.1)
    expect.note("its 95% lower limit", clopper_pearson(int(is_lost.sum()), len(is_lost))[0])
    errors = abs(measured(1 / 64) - ((a @ W) * b).sum(axis=1))
    expect.equal("measurements lost, scaled", int((~np.isfinite(errors)).sum()), 0)
    expect.at_most("median error, scaled", np.median(errors), 1e-11)  # 64 × a few roundings


@check(Evidence.PROPERTY, judges=LEARNER, reference_only=True)
def test_reference_scales_or_refuses(impl, draw):
    """The reference recovers a large or small W given a bound, and refuses where it is unsure."""

    def instance(model, label, **changes):
        return draw.instance(
            LEARNER, model, label, **{"max_rank": 1, "measurements": 200} | changes
        )

    large = draw.head(16, LARGE_NORM, rank=1)
    impl.solve(instance(large, "large W"), accuracy(impl))
    impl.solve(instance(draw.head(16, 1e-9, rank=1), "small W"), accuracy(impl))
    impl.refuses(instance(large, "large W, no bound", norm_bound=None), PrecisionLost)
    impl.refuses(instance(draw.head(16, rank=2), "rank above the bound"), NotIdentifiable)
    silent = Attention.of([(draw.matrix(16, rank=1), np.zeros(16))])
    impl.refuses(instance(silent, "v = 0"), NotIdentifiable)
