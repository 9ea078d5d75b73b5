"""Tables from the results of a benchmark run."""

from collections import defaultdict
from collections.abc import Callable

from attention_claims.results.measurements import Benchmarks, Table, Target
from attention_claims.results.numbers import figure
from attention_claims.results.scaling import FITTED_SIZES, Curve, Fit, curves

Row = dict[str, str]


def fit_rows(results: Benchmarks) -> list[Row]:
    """For each sweep, the fitted exponents beside the predicted ones."""
    return [_fit_row(curve) for curve in curves(results).values() if curve.time]


def _fit_row(curve: Curve) -> Row:
    def beside(fit: Fit | None, predicted: float | None) -> str:
        return str(fit or "") if not fit or predicted is None else f"{fit} ({predicted:g})"

    sweep, sizes = curve.sweep, sorted(list(curve.cases)[-FITTED_SIZES:])
    return {
        "function": curve.name,
        "sizes": f"{sweep.parameter} {sizes[0]}..{sizes[-1]}",
        "queries": beside(curve.queries, sweep.queries_exponent),
        "time": beside(curve.time, sweep.time_exponent),
        "memory": beside(curve.memory, sweep.memory_exponent),
    }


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


def target_rows(results: Benchmarks, keep: Callable[[Target], bool] = lambda _: True) -> list[Row]:
    return [
        {
            "work": target.work,
            "figure": target.name,
            "measured": target.figures[0],
            "target": f"{target.relation} {target.figures[1]}",
            "met": "yes" if target.passed else "MISSED",
        }
        for target in filter(keep, targets(results))
    ]


def cost_rows(results: Benchmarks) -> list[Row]:
    """What each target's case cost, and its baseline if it has one."""
    measured = [
        (f"{case.targets[0].work}{label}", run)
        for case in results.cases
        if case.targets and case.function
        for label, run in (("", case), (" (baseline)", case.baseline))
        if run
    ]
    return [
        {
            "work": name,
            "queries": figure(run.queries),
            "error": figure(run.error, 2),
            "oracle, s": figure(run.oracle_cpu_seconds or run.oracle_seconds),
            "learner, s": figure(run.own_seconds or run.learner_seconds),
            "peak MB": figure(round(run.peak_megabytes)),
        }
        for name, run in measured
    ]
