"""Whether a figure, or the bound that it is held to, has moved since the baseline."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Literal

from attention_claims.results.numbers import Stored, decimal
from attention_claims.results.records import ClaimResult, Observation

ADAPTIVE_FACTOR = Decimal("1.5")
"""An adaptive learner's count moves with rounding, which differs between machines."""

ERROR_FACTOR = 100
PRECISE_ERROR_FACTOR = 10_000
"""At high precision one decoding sets the error, and its rounding can be 100 times lucky."""

BOUND_ROUNDING = Decimal("1e-9")
"""A bound is worked out in floating point, so its last digits may differ between machines."""


def value_drift(
    old: Observation, new: Observation, claim: ClaimResult
) -> Literal["WORSE", "better"] | None:
    """`claim` is the baseline's. Values under different bounds are from different cases."""
    if old.passed and new.passed is False:  # a known failure now fails sooner
        return "WORSE"
    before, now = decimal(old.value), decimal(new.value)
    if before.is_nan() or now.is_nan() or not (old.bound == new.bound or len(new.bounds) == 1):
        return None
    if new.count:
        factor = ADAPTIVE_FACTOR if new.count == "adaptive" else 1
        worse, better = now > factor * before, factor * now < before
    elif new.digits is not None and not old.retried:  # a retry may go either way elsewhere
        factor = PRECISE_ERROR_FACTOR if new.digits else ERROR_FACTOR
        floor = Decimal(10) ** (1 - (new.digits or 16))
        worse = now > factor * max(floor, before, *_errors_like(old, claim))
        better = factor * max(floor, now) < before
    else:
        return None
    return "WORSE" if worse else "better" if better else None


def loosened_bound(old: Observation, new: Observation) -> tuple[Stored, Stored] | None:
    """A bound that asks less than it did, then and now. Both must have been compared."""
    assert old.bound is not None
    assert new.bound is not None
    pairs = []
    # Another case may be the worst one now, with a bound of its own.
    if not any(_is_same(old.bound, bound) for bound in (new.bound, *new.bounds)):
        pairs.append((old.bound, new.bound))
    if old.bounds and new.bounds and old.passed and new.passed:  # a failure cuts the list short
        loosest = 0 if old.relation == ">=" else -1
        pairs.append((old.bounds[loosest], new.bounds[loosest]))
        if len(old.bounds) == len(new.bounds):
            pairs += zip(old.bounds, new.bounds, strict=True)
    return next((pair for pair in pairs if _asks_less(old, *pair)), None)


def is_weaker_relation(old: Observation, new: Observation) -> bool:
    return new.relation not in (old.relation, "==") and (old.relation, new.relation) != ("<=", "<")


def _is_same(first: Stored, second: Stored) -> bool:
    return abs(decimal(first) - decimal(second)) <= BOUND_ROUNDING * abs(decimal(first))


def _asks_less(old: Observation, then: Stored, now: Stored) -> bool:
    if _is_same(then, now):
        return False
    if old.relation == "==" and not (old.count or old.bounds):
        return True
    return (decimal(now) < decimal(then)) == (old.relation == ">=")


def _errors_like(observation: Observation, claim: ClaimResult) -> Iterator[Decimal]:
    """The claim's errors under the same bound. One of them alone could be small by luck."""
    for check in claim.checks:
        for other in check.observations:
            if other.passed and (other.name, other.bound) == (observation.name, observation.bound):
                yield decimal(other.value)
