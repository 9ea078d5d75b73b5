"""The `bench` fixture: it times one call, and fails the case if the answer is wrong."""

import re
import resource
import sys
from contextlib import suppress
from pathlib import Path
from time import perf_counter

import pytest

from attention_claims.harness.checking.expect import stored
from attention_claims.harness.checking.kinds import as_bounds, errors, parse
from attention_claims.harness.running.loading import call
from attention_claims.harness.running.worker import portable

PROGRESS_SECONDS = 15


def reset_peak_memory():
    with suppress(OSError):  # elsewhere than on Linux, the peak is that of the whole run
        Path("/proc/self/clear_refs").write_text("5")


def peak_megabytes():
    """The process's peak resident memory, with the interpreter and the true model."""
    with suppress(OSError):
        return (
            int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 976.5625
        )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 976.5625)


class TimedOracle:
    """An oracle that adds up the time spent inside it."""

    def __init__(self, oracle, say=None):
        self._oracle, self._say, self._said = oracle, say, perf_counter()
        self.seconds = 0.0

    def __getattr__(self, name):
        return getattr(self._oracle, name)

    def __call__(self, X):
        start = perf_counter()
        answers = self._oracle(X)
        self.seconds += perf_counter() - start
        if self._say and start > self._said + PROGRESS_SECONDS:
            self._said = start
            self._say(f"  {self.queries:,} queries so far")
        return answers


class Bench:
    def __init__(self, benchmark, loaded, is_reference, say):
        self.benchmark, self.loaded, self.is_reference, self.say = (
            benchmark,
            loaded,
            is_reference,
            say,
        )
        self.shows_progress = False
        self.record = benchmark.extra_info
        self.record |= {"targets": [], "tables": []}

    def function(self, name, precise=False):
        """The implementation's function. The case is skipped if there is none for it."""
        if name not in self.loaded.functions:
            pytest.skip(f"needs {name}")
        if precise and name not in self.loaded.arbitrary_precision:
            pytest.skip(f"{name} does not declare arbitrary precision")
        return self.loaded.functions[name]

    def reference_only(self):
        if not self.is_reference:
            pytest.skip("measures the reference or a baseline, not this implementation")

    def measure(self, instance, within, fn=None):
        """Run one call outside pytest-benchmark, require the accuracy, and return the figures."""
        return self._judged(instance, within, *self._call(instance, fn))

    def time(self, instance, within, fn=None, rounds=1):
        """The same under pytest-benchmark. The fastest round becomes the case's record."""
        fn = fn or self.function(instance.function, precise=bool(instance.digits))
        calls = []
        self.benchmark.pedantic(lambda: calls.append(self._call(instance, fn)), rounds=rounds)
        figures = min(
            (self._judged(instance, within, *c) for c in calls), key=lambda f: f["seconds"]
        )
        self.record |= figures
        return figures

    def study(self, work):
        """Run a measurement of many calls, once, and return its result."""
        return self.benchmark.pedantic(work, rounds=1)

    def target(self, work, name, value, relation, bound):
        """Record a figure beside its target. A miss is reported, and fails nothing."""
        met = {"<=": value <= bound, ">=": value >= bound, "==": value == bound}[relation]
        figures = {"value": stored(value), "relation": relation, "bound": stored(bound)}
        self.record["targets"].append({"work": work, "name": name, **figures, "passed": bool(met)})

    def table(self, title, caption, rows):
        """Record a table for the report."""
        rows = [{key: stored(value) for key, value in row.items()} for row in rows]
        self.record["tables"].append({"title": title, "caption": caption, "rows": rows})

    def _call(self, instance, fn):
        oracle = None
        if instance.row.is_learner:
            oracle = TimedOracle(instance.oracle(), self.say if self.shows_progress else None)
        reset_peak_memory()
        start = perf_counter()
        raw = call(fn, instance.arguments, oracle, instance.digits, instance.seed)
        return raw, oracle, perf_counter() - start, peak_megabytes()

    def _judged(self, instance, within, raw, oracle, seconds, megabytes):
        assert not (oracle and oracle.breach), oracle.breach
        found, bounds = (
            errors(instance, parse(instance, portable(raw))),
            as_bounds(instance, within),
        )
        for name, bound in bounds.items():
            assert found[name] <= bound, f"{name} is {stored(found[name])}, above {stored(bound)}"
        sizes = {name: value for name, value in instance.arguments.items() if type(value) is int}
        in_oracle = oracle.seconds if oracle else 0.0
        return {
            "function": instance.function,
            "size": (sizes or dict(zip("md", instance.arguments["a"].shape, strict=True)))
            | ({"digits": instance.digits} if instance.digits else {}),
            "queries": oracle.queries if oracle else 0,
            "error": stored(max(found[name] for name in bounds)),
            "peak_megabytes": megabytes,
            "seconds": seconds,
            "oracle_seconds": in_oracle,
            "learner_seconds": seconds - in_oracle,
        }
