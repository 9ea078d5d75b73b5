"""The `expect` fixture: it compares, and records what it compared, on a pass too."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mpmath
import numpy as np

from attention_claims.contract import Real
from attention_claims.harness.outcomes import Errored, Outcome, Undecided, Violated
from attention_claims.results.numbers import Stored, decimal
from attention_claims.results.records import Observation, Relation, Row
from attention_claims.results.text import plain

RELATIONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, "==": operator.eq}


def stored(value: Any) -> Stored:
    """A number as JSON holds it: a decimal string where float64 cannot."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, str):
        return value
    if isinstance(value, float) and 1e-300 < abs(value) < 1e300:
        return float(value)
    number = mpmath.mpf(float(value) if isinstance(value, np.floating) else value)
    if number == 0 or 1e-300 < abs(number) < 1e300:
        return float(number)
    return str(mpmath.nstr(number, 6))


def _is_finite(number: Stored) -> bool:
    return not isinstance(number, str) or decimal(number).is_finite()


class Expect:
    """Each comparison raises `Violated` if it fails. A repeated name keeps its worst value.

    With `only_records`, a comparison that fails is recorded, and the check goes on.
    """

    def __init__(self) -> None:
        self.only_records = False
        self.observations: dict[str, Observation] = {}
        self.series: dict[str, list[Row]] = {}
        self.comparisons = 0
        self.situation: str | None = None
        self.cause: str | None = None  # of the latest call that gave no result
        self.unrecorded_bounds: set[Stored] = set()  # those on the error of a result
        self._recording = True

    def at_most(self, name: str, value: Real, bound: Real, **tags: Any) -> None:
        """Require value ≤ bound. The name labels the figure in the results. NaN fails."""
        self.compare(name, value, "<=", bound, tags)

    def below(self, name: str, value: Real, bound: Real) -> None:
        """Require value < bound."""
        self.compare(name, value, "<", bound, {})

    def at_least(self, name: str, value: Real, bound: Real) -> None:
        """Require value ≥ bound."""
        self.compare(name, value, ">=", bound, {})

    def equal(self, name: str, value: Real, promised: Real, **tags: Any) -> None:
        """Require exact equality, as of two counts. For two formulas, use `identity`."""
        self.compare(name, value, "==", promised, tags)

    def identity(self, name: str, left: Any, right: Any) -> None:
        """Prove left = right in SymPy. It is violated only by a counterexample."""
        import sympy  # slow to import

        from attention_claims.harness.checking.symbolic import counterexample, reduced

        left, right = sympy.sympify(left, strict=True), sympy.sympify(right, strict=True)
        if left.has(sympy.Float) or right.has(sympy.Float):
            raise Errored(f"{name}: floats prove nothing; use integers and sympy.Rational")
        remainder = reduced(left - right)
        told = f"the difference reduces to {str(remainder)[:300]}"
        if remainder != 0 and (point := counterexample(left - right)) is not None:
            with self.about(f"counterexample: {str(point)[:300]}\n{told}"):
                self.equal(name, len(remainder.args) or 1, 0)
        elif remainder != 0 and reduced(sympy.simplify(remainder)) != 0:
            raise Undecided(f"{name}: SymPy found neither a proof nor a counterexample; {told}")
        else:
            self.equal(name, 0, 0)

    def no_result(self, failure: Outcome) -> None:
        """Record that a call outside the hypotheses gave no result, and why."""
        self.cause = plain(failure.event)
        self.equal("gave a result", False, True)

    def note(self, name: str, value: Real) -> None:
        """Record a measurement that has no bound. It does not count as a comparison."""
        if self._recording:
            self.observations[name] = Observation(name, stored(value))

    def rate(self, name: str, failures: int, trials: int) -> None:
        """Record failures out of trials, which the gate holds to the baseline's rate.

        Calls with one name add up. It does not count as a comparison.
        """
        if not 0 <= failures <= trials:
            raise Errored(f"{name}: there cannot be {failures} failures in {trials} trials")
        if self._recording:
            if (earlier := self.observations.get(name)) and earlier.trials:
                failures, trials = failures + int(earlier.value), trials + earlier.trials
            self.observations[name] = Observation(name, int(failures), trials=int(trials))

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

    def compare(
        self, name: str, value: Real, relation: Relation, bound: Real, tags: dict[str, Any]
    ) -> None:
        """Any comparison. `tags` are further fields of its `Observation`."""
        if np.ndim(value) or np.ndim(bound):
            raise Errored(f"{name}: the check must compare single numbers, not arrays")
        kept_value, kept_bound = stored(value), stored(bound)
        if not _is_finite(kept_bound):
            raise Errored(f"{name}: the check's bound is {kept_bound}, so it shows nothing")
        # Asking for the relation itself, never its negation, fails NaN and overlapping balls.
        passed = bool(_is_finite(kept_value) and RELATIONS[relation](value, bound))
        self.comparisons += 1

        observation = Observation(name, kept_value, relation, kept_bound, passed, **tags)
        if self._recording:
            self._record(observation)
        elif observation.digits is not None:
            self.unrecorded_bounds.add(kept_bound)
        if not (passed or self.only_records):
            raise Violated(str(observation))

    def _record(self, new: Observation) -> None:
        earlier = self.observations.get(new.name, new)
        self.observations[new.name] = kept = max(earlier, new, key=lambda o: o.severity)
        if new.relation != "==" and new.bound is not None:
            kept.bounds = sorted({*earlier.bounds, new.bound}, key=decimal)
