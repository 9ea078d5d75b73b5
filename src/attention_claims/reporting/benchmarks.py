"""Tables from the results of a benchmark run."""

import math
from collections import defaultdict
from statistics import linear_regression

from attention_claims.results.measurements import Benchmarks, Case, Table, Target
from attention_claims.results.numbers import figure

Row = dict[str, str]


def sweeps(results: Benchmarks) -> dict[tuple[str, str, str | None], list[Case]]:
    """The cases that passed, by function, swept parameter and baseline."""
    groups = defaultdict(list)
    for case in results.cases:
        if case.outcome == "passed" and case.function and (sweep := case.sweep):
            groups[case.function, sweep.parameter, sweep.baseline].append(case)
    return {key: cases for key, cases in groups.items() if len(cases) > 1}


def swept(cases: list[Case]) -> list[int]:
    return [case.sweep.value for case in cases if case.sweep]


def fits(results: Benchmarks) -> list[Row]:
    """For each sweep, the fitted exponents beside the predicted ones."""
    return [
        {
            "function": f"{function} ({baseline})" if baseline else function,
            "swept": f"{parameter} {swept(cases)[0]}..{swept(cases)[-1]}",
            "queries: fit (predicted)": _exponents(cases, "queries", "queries_exponent"),
            "time: fit (predicted)": _exponents(cases, "seconds", "time_exponent"),
        }
        for (function, parameter, baseline), cases in sweeps(results).items()
    ]


def _exponents(cases: list[Case], measure: str, prediction: str) -> str:
    if (predicted := getattr(cases[0].sweep, prediction)) is None:
        return ""
    x = [math.log(value) for value in swept(cases)]
    slope = linear_regression(x, [math.log(getattr(case, measure)) for case in cases]).slope
    return f"{slope:z.2f} ({predicted:g})"


def targets(results: Benchmarks) -> list[Target]:
    """Several cases may measure one target. The worst of them stands for it."""
    measured = defaultdict(list)
    for target in (target for case in results.cases for target in case.targets):
        measured[target.work, target.name].append(target)
    return [max(same, key=lambda target: target.severity) for same in measured.values()]


def tables(results: Benchmarks) -> list[Table]:
    """Several cases may each add rows to one table."""
    joined: dict[str, Table] = {}
    for table in (table for case in results.cases for table in case.tables):
        joined.setdefault(table.title, Table(table.title, table.caption, [])).rows.extend(
            table.rows
        )
    return list(joined.values())


def target_rows(results: Benchmarks) -> list[Row]:
    return [
        {
            "work": target.work,
            "figure": target.name,
            "measured": figure(target.value),
            "target": f"{target.relation} {figure(target.bound or 0)}",
            "met": "yes" if target.passed else "MISSED",
        }
        for target in targets(results)
    ]


def cost_rows(results: Benchmarks) -> list[Row]:
    """What each target's case cost, and its baseline if it has one."""
    measured = [
        (f"{case.function}{label}", run)
        for case in results.cases
        if case.targets and case.function
        for label, run in (("", case), (" (baseline)", case.baseline))
        if run
    ]
    return [
        {
            "function": name,
            "size": ", ".join(f"{key} {value:,}" for key, value in run.size.items()),
            "queries": figure(run.queries),
            "error": figure(run.error, 2),
            "oracle, s": figure(run.oracle_seconds),
            "learner, s": figure(run.learner_seconds),
            "peak MB": figure(round(run.peak_megabytes)),
        }
        for name, run in measured
    ]
