"""The `bench` fixture: it times one call, and fails the case if the answer is wrong."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, TypeVar

import pytest

from attention_claims.benchmarks.calibration import KERNELS, calibrate
from attention_claims.benchmarks.meters import (
    GaugedOracle,
    MemoryGauge,
    Stopwatch,
    TimedOracle,
    peak_megabytes,
    reset_peak_memory,
)
from attention_claims.benchmarks.time_limit import TimeLimit
from attention_claims.contract import Real
from attention_claims.harness.checking.expect import stored
from attention_claims.harness.checking.kinds import Bounds, as_bounds, errors, parse
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.running.loading import Loaded, call
from attention_claims.harness.running.worker import portable

Learner = Callable[..., Any]
Figures = dict[str, Any]
"""The fields of a `results.measurements.Timing`."""

Result = TypeVar("Result")


@dataclass
class Bench:
    """`benchmark` is pytest-benchmark's fixture. `say` shows a line while a case runs."""

    benchmark: Any
    loaded: Loaded
    is_reference: bool
    say: Callable[[str], None]
    time_limit: TimeLimit
    shows_progress: bool

    def __post_init__(self) -> None:
        self.record: dict[str, Any] = self.benchmark.extra_info
        self.record |= {"targets": [], "tables": []}

    def function(self, name: str, precise: bool = False) -> Learner:
        """The implementation's function. The case is skipped if there is none for it."""
        if name not in self.loaded.functions:
            pytest.skip(f"needs {name}")
        if precise and name not in self.loaded.arbitrary_precision:
            pytest.skip(f"{name} does not declare arbitrary precision")
        return self.loaded.functions[name]

    def reference_only(self) -> None:
        if not self.is_reference:
            pytest.skip("measures the reference or a baseline, not this implementation")

    def measure(
        self, instance: Instance, within: Real | Bounds, fn: Learner | None = None
    ) -> Figures:
        """Run one call outside pytest-benchmark, require the accuracy, and return the figures."""
        raw, figures = self._timed_call(instance, fn)
        return figures | {"error": stored(_checked_error(instance, within, raw))}

    def time(
        self, instance: Instance, within: Real | Bounds, fn: Learner | None = None, rounds: int = 1
    ) -> Figures:
        """The same under pytest-benchmark. Every round is judged, and the median one recorded."""
        calls, kernels = [], []
        self.benchmark.pedantic(
            lambda: calls.append(self._timed_call(instance, fn)),
            setup=lambda: kernels.append(calibrate()),
            rounds=rounds,
        )
        kernels += [calibrate(), calibrate()]
        # Not the fastest of each: a short kernel finds a lull in the load that a long call cannot.
        calls.sort(key=lambda one: one[1]["own_seconds"])
        figures = calls[(len(calls) - 1) // 2][1] | {
            "queries": max(one["queries"] for _, one in calls),
            "error": stored(max(_checked_error(instance, within, raw) for raw, _ in calls)),
            "calibration": {name: fmean(one[name] for one in kernels) for name in KERNELS},
        }
        self.record |= figures
        return figures

    def weigh(self, instance: Instance, fn: Learner | None = None) -> None:
        """Record the function's own memory. Tracing is slow, so this call is not timed."""
        instance, gauge = _with_own_arguments(instance), MemoryGauge()
        oracle = GaugedOracle(instance.oracle(), gauge) if instance.row.is_learner else None
        with gauge:
            self._call(instance, fn, oracle)
        self.record["own_megabytes"] = gauge.megabytes

    def study(self, work: Callable[[], Result]) -> Result:
        """Run a measurement of many calls, once, and return its result."""
        result: Result = self.benchmark.pedantic(work, rounds=1)
        return result

    def target(self, work: str, name: str, value: Real, relation: str, bound: Real) -> None:
        """Record a figure beside its target. A miss is reported, and fails nothing."""
        met = {"<=": value <= bound, ">=": value >= bound, "==": value == bound}[relation]
        figures = {"value": stored(value), "relation": relation, "bound": stored(bound)}
        self.record["targets"].append({"work": work, "name": name, **figures, "passed": bool(met)})

    def table(self, title: str, caption: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """Record a table for the report."""
        cells = [{key: stored(value) for key, value in row.items()} for row in rows]
        self.record["tables"].append({"title": title, "caption": caption, "rows": cells})

    def _call(
        self, instance: Instance, fn: Learner | None, oracle: Any
    ) -> tuple[Any, float, float]:
        """The result, and the stopwatch's two readings."""
        fn = fn or self.function(instance.function, precise=bool(instance.digits))
        with self.time_limit(instance.function):  # outside the stopwatch: it waits for a thread
            stopwatch = Stopwatch()
            raw = call(fn, instance.arguments, oracle, instance.digits, instance.seed)
            seconds, unhindered = stopwatch.read()
        if oracle and oracle.breach:
            pytest.fail(oracle.breach, pytrace=False)
        return raw, seconds, unhindered

    def _timed_call(self, instance: Instance, fn: Learner | None) -> tuple[Any, Figures]:
        oracle = None
        if instance.row.is_learner:
            oracle = TimedOracle(instance.oracle(), self.say if self.shows_progress else None)
        reset_peak_memory()
        raw, seconds, unhindered = self._call(_with_own_arguments(instance), fn, oracle)
        in_oracle, oracle_cpu = (oracle.seconds, oracle.cpu_seconds) if oracle else (0.0, 0.0)
        return raw, {
            "function": instance.function,
            "size": _size(instance),
            "queries": oracle.queries if oracle else 0,
            "peak_megabytes": peak_megabytes(),
            "seconds": seconds,
            "oracle_seconds": in_oracle,
            "learner_seconds": seconds - in_oracle,
            "own_seconds": unhindered - oracle_cpu,
            "oracle_cpu_seconds": oracle_cpu,
        }


def _with_own_arguments(instance: Instance) -> Instance:
    """A function may overwrite its arguments, and the next round needs them as they were."""
    return replace(instance, arguments=deepcopy(instance.arguments))


def _size(instance: Instance) -> dict[str, int]:
    sizes = {name: value for name, value in instance.arguments.items() if type(value) is int}
    if instance.function == "min_nuclear_norm":
        sizes = dict(zip("md", instance.arguments["a"].shape, strict=True))
    return sizes | ({"digits": instance.digits} if instance.digits else {})


def _checked_error(instance: Instance, within: Real | Bounds, raw: Any) -> Real:
    found, bounds = errors(instance, parse(instance, portable(raw))), as_bounds(instance, within)
    for name, bound in bounds.items():
        if not found[name] <= bound:
            pytest.fail(f"{name} is {stored(found[name])}, above {stored(bound)}", pytrace=False)
    return max(found[name] for name in bounds or found)
