"""A claim that every release can run, so that all of them do the same work."""

from math import inf
from time import monotonic

from attention_claims.authoring import Claim, Evidence, Origin, check, luck

CLAIM = Claim(
    id="rate",
    statement="A head is recovered.",
    source="A Thm 4.1",
    origin=Origin.STATED,
    position=1,
)


@check(Evidence.PROPERTY, judges="learn_single_head")
def test_gaussian_heads(impl, draw):
    """For three seconds, every head is recovered."""
    end = inf
    while monotonic() < end:
        impl.solve(draw.instance("learn_single_head", draw.head(3)), 1e-9, forgive=luck.with_probes)
        end = min(end, monotonic() + 3)  # the first call waits for the other audit to start
