"""The sweeps in a run of the benchmarks, and the power laws that fit them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, linear_regression

from attention_claims.results.measurements import Benchmarks, Case, Sweep

FITTED_SIZES = 5
"""A fit takes this many of the costliest sizes, where the leading term has the largest share."""

STUDENT_T = {3: 12.706, 4: 4.303, 5: 3.182}
"""By the number of sizes n, the 97.5th percentile of Student's t with n − 2 degrees of freedom."""

AGREEMENT = 0.5
"""Exponents that are closer than this are nearer to each other than to the next whole power."""


@dataclass(frozen=True)
class Fit:
    """An exponent, and half the width of its 95% interval."""

    exponent: float
    margin: float

    def __str__(self) -> str:
        return f"{self.exponent:z.2f} ± {self.margin:.2f}"


def power_law(sizes: Sequence[float], costs: Sequence[float]) -> Fit | None:
    """Least squares on the logarithms of the last few costs. A cost of 0 was not measured."""
    measured = [(size, cost) for size, cost in zip(sizes, costs, strict=True) if cost > 0]
    if len({size for size, _ in measured[-FITTED_SIZES:]}) < min(STUDENT_T):
        return None
    x, y = ([*map(math.log, part)] for part in zip(*measured[-FITTED_SIZES:], strict=True))
    slope, intercept = linear_regression(x, y)
    scatter = sum((b - intercept - slope * a) ** 2 for a, b in zip(x, y, strict=True))
    spread = sum((a - fmean(x)) ** 2 for a in x)
    return Fit(slope, STUDENT_T[len(x)] * math.sqrt(scatter / (len(x) - 2) / spread))


@dataclass(frozen=True)
class Curve:
    """The cases of one sweep that passed, by size, from the cheapest as predicted."""

    function: str
    sweep: Sweep
    cases: dict[int, Case]

    @property
    def name(self) -> str:
        return f"{self.function} ({self.sweep.baseline})" if self.sweep.baseline else self.function

    @property
    def seconds(self) -> dict[int, float]:
        """The time that `sweep.time_exponent` predicts."""
        own = self.sweep.term is not None
        return {size: c.own_seconds if own else c.seconds for size, c in self.cases.items()}

    @property
    def time(self) -> Fit | None:
        return power_law(list(self.cases), list(self.seconds.values()))

    @property
    def excess(self) -> float:
        """How much steeper the time is than predicted, whether it is to rise or to fall."""
        fit, predicted = self.time, self.sweep.time_exponent
        if not fit or predicted is None:
            return math.nan
        return self.sweep.direction * (fit.exponent - predicted)

    @property
    def queries(self) -> Fit | None:
        return power_law(list(self.cases), [case.queries for case in self.cases.values()])

    @property
    def memory(self) -> Fit | None:
        return power_law(list(self.cases), [case.own_megabytes for case in self.cases.values()])


def curves(results: Benchmarks) -> dict[tuple[str, str, str | None], Curve]:
    """By function, swept parameter and baseline."""
    groups = defaultdict(list)
    for case in results.cases:
        if case.outcome == "passed" and case.function and (sweep := case.sweep):
            groups[case.function, sweep.parameter, sweep.baseline].append((sweep, case))
    return {
        key: Curve(key[0], own[0][0], {s.value: c for s, c in sorted(own, key=_predicted_time)})
        for key, own in groups.items()
    }


def _predicted_time(measured: tuple[Sweep, Case]) -> float:
    sweep, _ = measured
    return sweep.direction * sweep.value
