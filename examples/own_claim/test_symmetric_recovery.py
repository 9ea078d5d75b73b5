"""A claim of one's own, about a learner that the contract does not have.

attention-claims check --claims-dir examples/own_claim           # judges symmetric_learner.py
attention-claims check mine.py --claims-dir examples/own_claim   # judges your learn_symmetric
"""

from attention_claims.authoring import Attention, Claim, Evidence, Function, Origin, Setting, check

CLAIM = Claim(
    id="symmetric-recovery",
    statement="If W = Wᵀ and every v_i ≠ 0, then d + d(d + 1)/2 queries recover (W, v).",
    source="example",
    origin=Origin.OURS,
    position=900,
    settings={"d": Setting(5, 1, 64, "the width of a token")},
    reference="symmetric_learner.py",
)

# The oracle enforces these limits. `k` holds the call's arguments.
LEARNER = Function(
    "learn_symmetric",
    arguments=("norm_bound",),
    returns="head",
    queries=lambda k: k.d + k.d * (k.d + 1) // 2,
    longest=lambda k: 2,
)


@check(Evidence.PROPERTY, judges=LEARNER, headline="queries")
def test_half_of_the_entries_suffice(impl, draw, settings):
    """d + d(d + 1)/2 queries of at most two tokens recover a symmetric head."""
    d = settings.d
    for _ in range(20):
        W = draw.matrix(d)
        instance = draw.instance(LEARNER, Attention.of([(W + W.T, draw.vector(d))]))
        run = impl.solve(instance, 1e-9)  # dividing by v_i and by the slope costs a few digits
        impl.spends(run, d + d * (d + 1) // 2, longest=2)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """SymmetricRecovery.v proves the claim for every d, with our count and length."""
    coq.proves("symmetric_recovery")
    coq.states("symmetric_recovery", {"d": 7}, queries=7 + 7 * 8 // 2, tokens=2)
