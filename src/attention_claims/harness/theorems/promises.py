"""`expect`, in a theorem's body: it collects the promise, which the harness then judges."""

import math
from typing import Any

from msgspec import Struct

from attention_claims.contract import Real
from attention_claims.harness.checking.expect import RELATIONS, stored
from attention_claims.harness.checking.kinds import as_bounds
from attention_claims.harness.checking.run import Run
from attention_claims.harness.checking.terms import Terms
from attention_claims.results.records import Observation, Relation

MISFIT = "misfit to its own answers"


class Promise(Struct, frozen=True):
    """One comparison. `tags` are those of an `Observation`.

    With `is_rounding`, the theorem promises exactness and the bound is our allowance.
    """

    name: str
    value: Real
    relation: Relation
    bound: Real
    tags: dict[str, Any] = {}
    is_rounding: bool = False

    @property
    def is_kept(self) -> bool:
        # Asking for the relation itself, never its negation, fails NaN.
        return bool(RELATIONS[self.relation](self.value, self.bound))

    @property
    def ratio(self) -> float | None:
        """Observed over promised, so that 1 is tight. A count has none, since it is often exact."""
        is_count = isinstance(self.value, int) and isinstance(self.bound, int)
        if is_count or self.relation == "==" or self.name == MISFIT:
            return None
        lower, upper = (
            (self.value, self.bound) if "<" in self.relation else (self.bound, self.value)
        )
        return float(lower / upper) if upper > 0 else None

    def __str__(self) -> str:
        value, bound = stored(self.value), stored(self.bound)
        return str(Observation(self.name, value, self.relation, bound, self.is_kept))


class Promises:
    """What the theorem promises for one choice of its variables."""

    def __init__(self, is_reference: bool) -> None:
        self.made: list[Promise] = []
        self.call: tuple[Run, Terms] | None = None  # the latest, which `learn` fills in
        self._is_reference = is_reference

    @property
    def rounding(self) -> Real:
        """The error that rounding explains in the latest result."""
        return self._latest()[1].bound

    def at_most(self, name: str, value: Real, bound: Real) -> None:
        """Promise value ≤ bound. If `name` is one of the run's `errors`, the gate watches it."""
        tags = {}
        if self.call and not self.call[0].failure and name in self.call[0].errors:
            terms = self.call[1]
            bound, tags = bound + terms.slack.get(name, 0), {"digits": terms.digits or 0}
        self.made.append(Promise(name, value, "<=", bound, tags))

    def at_least(self, name: str, value: Real, bound: Real) -> None:
        """Promise value ≥ bound."""
        self.made.append(Promise(name, value, ">=", bound))

    def equal(self, name: str, value: Real, promised: Real) -> None:
        """Promise an exact value."""
        self.made.append(Promise(name, value, "==", promised))

    def exact(self, run: Run) -> None:
        """Promise that the result is the truth, up to what the function's `Allowance` excuses."""
        terms, error = self._latest()[1], run.error
        if terms.must_fit and error > terms.accuracy and not run.instance.noise:
            self.made.append(Promise(MISFIT, run.misfit, "<=", terms.accuracy))
        if terms.bound < math.inf:
            for name, bound in as_bounds(run.instance, terms.bound).items():
                tags = {"digits": terms.digits or 0}
                self.made.append(Promise(name, run.errors[name], "<=", bound, tags, True))

    def queries(self, run: Run, count: int | None = None, *, tokens: int | None = None) -> None:
        """Promise a number of queries, each of at most so many tokens.

        Without `count`, it is the cap that the oracle enforces. The reference must meet a formula
        exactly, and anyone else may ask fewer.
        """
        is_formula = not run.instance.row.adaptive
        relation: Relation = "==" if is_formula and self._is_reference else "<="
        count = int(run.instance.limits.queries if count is None else count)
        tags = {"count": "formula" if is_formula else "adaptive"}
        self.made.append(Promise("queries", run.queries, relation, count, tags))
        if tokens is not None:
            self.made.append(Promise("longest query", run.longest, "<=", tokens))

    def _latest(self) -> tuple[Run, Terms]:
        if self.call is None:
            raise ValueError("call `learn` before you promise something of its result")
        return self.call
