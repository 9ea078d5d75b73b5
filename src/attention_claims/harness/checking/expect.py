"""The `expect` fixture: it compares, and records what it compared, on a pass too."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mpmath
import numpy as np

from attention_claims.contract import Real
from attention_claims.harness.outcomes import Errored, Violated
from attention_claims.results.numbers import Stored
from attention_claims.results.records import Observation, Relation, Row

_RELATIONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, "==": operator.eq}


def stored(value: Any) -> Stored:
    """A number as JSON holds it: a decimal string where float64 cannot."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, str):
        return value
    number = mpmath.mpf(float(value) if isinstance(value, np.floating) else value)
    if number == 0 or 1e-300 < abs(number) < 1e300:
        return float(number)
    return str(mpmath.nstr(number, 6))


class Expect:
    """Each comparison raises `Violated` if it fails. A repeated name keeps its worst value."""

    def __init__(self) -> None:
        self.observations: dict[str, Observation] = {}
        self.series: dict[str, list[Row]] = {}
        self.comparisons = 0
        self.situation: str | None = None
        self._recording = True

    def at_most(self, name: str, value: Real, bound: Real, **tags: Any) -> None:
        self._compare(name, value, "<=", bound, tags)

    def below(self, name: str, value: Real, bound: Real) -> None:
        self._compare(name, value, "<", bound, {})

    def at_least(self, name: str, value: Real, bound: Real) -> None:
        self._compare(name, value, ">=", bound, {})

    def equal(self, name: str, value: Real, promised: Real, **tags: Any) -> None:
        self._compare(name, value, "==", promised, tags)

    def identity(self, name: str, left: Any, right: Any) -> None:
        """Prove left = right, by reducing the difference to 0 in SymPy."""
        from attention_claims.harness.checking.symbolic import reduced  # SymPy is slow to import

        remainder = reduced(left - right)
        with self.about(f"the difference reduces to {str(remainder)[:300]}"):
            self.equal(name, 0 if remainder == 0 else len(remainder.args) or 1, 0)

    def note(self, name: str, value: Real) -> None:
        """Record a measurement that has no bound. It does not count as a comparison."""
        if self._recording:
            self.observations[name] = Observation(name, stored(value))

    def row(self, series: str, **values: Any) -> None:
        """Record one point of a curve. It does not count as a comparison."""
        if self._recording:
            self.series.setdefault(series, []).append({k: stored(v) for k, v in values.items()})

    @contextmanager
    def about(self, situation: str) -> Iterator[None]:
        """Name the inputs that a failure inside this block should show."""
        before, self.situation = self.situation, situation
        yield
        self.situation = before  # a failure skips this, and so keeps its situation

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        """Compare without recording: values from a search are no measurement."""
        before, self._recording = self._recording, False
        try:
            yield
        finally:
            self._recording = before

    def _compare(
        self, name: str, value: Real, relation: Relation, bound: Real, tags: dict[str, Any]
    ) -> None:
        if np.ndim(value) or np.ndim(bound):
            raise Errored(f"{name}: the check must compare single numbers, not arrays")
        kept_value, kept_bound = stored(value), stored(bound)
        observed, promised = mpmath.mpf(kept_value), mpmath.mpf(kept_bound)
        if not mpmath.isfinite(promised):
            raise Errored(f"{name}: the check's bound is {kept_bound}, so it shows nothing")
        # Asking for the relation itself, never its negation, fails NaN and overlapping balls.
        passed = bool(mpmath.isfinite(observed) and _RELATIONS[relation](value, bound))
        self.comparisons += 1

        observation = Observation(name, kept_value, relation, kept_bound, passed, **tags)
        earlier = self.observations.get(name)
        if self._recording and (not earlier or observation.severity > earlier.severity):
            self.observations[name] = observation
        if not passed:
            raise Violated(str(observation))
