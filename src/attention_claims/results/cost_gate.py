"""Comparing a run of the benchmarks with an earlier one, which may be from another machine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean
from typing import Literal, Self

from attention_claims.results.drift import ADAPTIVE_FACTOR
from attention_claims.results.files import ResultsError, read_record
from attention_claims.results.measurements import UNKNOWN_PROCESSOR, Benchmarks, Case
from attention_claims.results.scaling import AGREEMENT, Curve, curves, power_law

TIME_FACTOR = 1.5
"""Above what load on the other cores leaves after calibration, and below a doubling."""

STEEPER_FACTOR = 1.25
"""A steeper curve is worse only if its costliest size is slower by this much."""

TIMED_SIZES = 2
"""The time is compared at this many of the costliest sizes, where it is steadiest."""

PLAIN_FACTOR, PLAIN_SECONDS = 5, 1
"""A call is plainly slower if it takes this many times as long as its sweep's costliest size did.

It must also take this long: a brief call may have met a stall, and is cheap to measure again.
"""


@dataclass(frozen=True)
class Comparison:
    """One figure of one sweep. `parameter` is the one that is swept."""

    function: str
    parameter: str
    what: Literal["queries", "time", "exponent", "sweep"]
    finding: str
    is_worse: bool
    is_plain: bool = False

    @property
    def may_be_noise(self) -> bool:
        return self.is_worse and self.what in ("time", "exponent") and not self.is_plain

    def unconfirmed(self) -> Self:
        """As it stands if it is not measured again: what may be noise is not called worse."""
        doubtful = replace(self, finding=f"{self.finding} (unconfirmed)", is_worse=False)
        return doubtful if self.may_be_noise else self


def read_cost_baseline(path: Path) -> Benchmarks:
    """A record that a run can be compared with."""
    record = read_record(path, Benchmarks)
    cases = [case for curve in _own_curves(record).values() for case in curve.cases.values()]
    calibrated = (c.own_seconds and c.calibration and all(c.calibration.values()) for c in cases)
    for is_unfit, cause in (
        (not cases, "it has no sweep that passed"),
        (not all(calibrated), "it has no calibration times, which release 0.1 did not record"),
        (not record.timed, "it is from an untimed run"),
        (record.incomplete, "it is from an incomplete run"),
        (any(c.outcome == "failed" for c in record.cases if c.sweep), "a case in it failed"),
        (not record.one_thread, "it was not measured with OPENBLAS_NUM_THREADS=1"),
    ):
        if is_unfit:
            raise ResultsError(
                f"{path} cannot serve as a gate: {cause}. Make one with "
                "`attention-claims bench [IMPL] --record FILE`"
            )
    return record


def compare_costs(before: Benchmarks, now: Benchmarks) -> list[Comparison]:
    """Every figure of every sweep that either run has."""
    old, new = _own_curves(before), _own_curves(now)
    is_alike = (before.processor, before.versions) == (now.processor, now.versions)
    same_machine = is_alike and not now.processor.startswith(UNKNOWN_PROCESSOR)
    newly_borrowed = () if before.borrowed is None else {*(now.borrowed or ())} - {*before.borrowed}
    found = []
    for key in old | new:
        if key not in old:
            found.append(Comparison(*key, "sweep", "not in the file, so not compared", False))
        elif key not in new:
            found.append(Comparison(*key, "sweep", "in the file, but not measured now", True))
        elif key[0] in newly_borrowed:  # as after `import *`, if the user's function is gone
            found.append(Comparison(*key, "sweep", "was your own, and is the reference's", True))
        else:
            found += _compare(old[key], new[key], same_machine)
    return found


def plainly_slower(before: Benchmarks, now: Benchmarks) -> list[Comparison]:
    """The slowdowns that no further measurement could clear. `now` may be unfinished."""
    old, new = _own_curves(before), _own_curves(now)
    return list(filter(None, (_plain_slowdown(old[key], new[key]) for key in new if key in old)))


def _plain_slowdown(old: Curve, new: Curve) -> Comparison | None:
    costliest = max(old.cases.values(), key=lambda case: case.own_seconds)
    for size, case in new.cases.items():
        speeds = _kernel_ratios(costliest, case)
        if size not in old.cases or not speeds or case.own_seconds < PLAIN_SECONDS:
            continue
        if case.own_seconds > PLAIN_FACTOR * max(speeds) * costliest.own_seconds:
            then, parameter = old.cases[size], new.sweep.parameter
            slowdown = case.own_seconds / then.own_seconds / max(_kernel_ratios(then, case))
            finding = f"× {slowdown:,.0f} at {parameter} = {size}"
            return Comparison(new.function, parameter, "time", finding, True, is_plain=True)
    return None


def _own_curves(record: Benchmarks) -> dict[tuple[str, str], Curve]:
    return {key[:2]: curve for key, curve in curves(record).items() if not curve.sweep.baseline}


def _compare(old: Curve, new: Curve, same_machine: bool) -> Iterator[Comparison]:
    key = new.function, new.sweep.parameter
    pairs = {size: (old.cases[size], case) for size, case in new.cases.items() if size in old.cases}
    speeds = {size: _kernel_ratios(*pair) for size, pair in pairs.items()}
    if not pairs or not all(speeds.values()) or any(a.size != b.size for a, b in pairs.values()):
        yield Comparison(*key, "sweep", "the file has other sizes or kernels: record again", True)
        return

    factor = ADAPTIVE_FACTOR if new.sweep.adaptive and not same_machine else 1
    risen = [size for size, (a, b) in pairs.items() if b.queries > factor * a.queries]
    first, second = pairs[size := max(risen or pairs)]
    if first.queries or second.queries:
        counts = f"{first.queries:,} -> {second.queries:,} at {key[1]} = {size}"
        yield Comparison(*key, "queries", counts, bool(risen))

    # On one machine the kernels differ by load alone. Another may have other strengths, but no mix
    # of the kernels' work slows more there than the kernel that slows most.
    pace: Callable[[list[float]], float] = geometric_mean if same_machine else max
    ratios = {size: b.own_seconds / a.own_seconds for size, (a, b) in pairs.items()}
    slowdowns = [ratio / pace(speeds[size]) for size, ratio in ratios.items()]
    slowdown = geometric_mean(slowdowns[-TIMED_SIZES:])
    timed = Comparison(*key, "time", f"× {slowdown:.2f}", slowdown > TIME_FACTOR)
    yield _plain_slowdown(old, new) or timed

    calibrated = [ratio / geometric_mean(speeds[size]) for size, ratio in ratios.items()]
    if growth := power_law(list(pairs), calibrated):
        # Saving a fixed cost steepens the curve too, but leaves the costliest size no slower.
        steeper = new.sweep.direction * growth.exponent
        is_worse = steeper > AGREEMENT and slowdowns[-1] > STEEPER_FACTOR
        yield Comparison(*key, "exponent", f"{growth.exponent:+z.2f}", is_worse)


def _kernel_ratios(old: Case, new: Case) -> list[float]:
    shared = old.calibration.keys() & new.calibration.keys()
    return [new.calibration[name] / old.calibration[name] for name in shared]
