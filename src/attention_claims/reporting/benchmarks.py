"""Tables from the results of a benchmark run."""

import math
from collections import defaultdict
from statistics import linear_regression

from attention_claims.results.files import Json
from attention_claims.results.numbers import figure, strain

Row = dict[str, str]


def sweeps(results: Json) -> dict[tuple[str, str, str | None], list[Json]]:
    """The cases that passed, by function, swept parameter and baseline."""
    groups = defaultdict(list)
    for case in results["cases"]:
        if case["outcome"] == "passed" and (sweep := case.get("sweep")):
            groups[case["function"], sweep["parameter"], sweep["baseline"]].append(case)
    return {key: cases for key, cases in groups.items() if len(cases) > 1}


def fits(results: Json) -> list[Row]:
    """For each sweep, the fitted exponents beside the predicted ones."""
    return [
        {
            "function": f"{function} ({baseline})" if baseline else function,
            "swept": f"{parameter} {cases[0]['sweep']['value']}..{cases[-1]['sweep']['value']}",
            "queries: fit (predicted)": _exponents(cases, "queries", "queries_exponent"),
            "time: fit (predicted)": _exponents(cases, "seconds", "time_exponent"),
        }
        for (function, parameter, baseline), cases in sweeps(results).items()
    ]


def _exponents(cases: list[Json], measure: str, prediction: str) -> str:
    if (predicted := cases[0]["sweep"][prediction]) is None:
        return ""
    x = [math.log(case["sweep"]["value"]) for case in cases]
    slope = linear_regression(x, [math.log(case[measure]) for case in cases]).slope
    return f"{slope:z.2f} ({predicted:g})"


def targets(results: Json) -> list[Json]:
    """Several cases may measure one target. The worst of them stands for it."""
    measured = defaultdict(list)
    for target in (target for case in results["cases"] for target in case["targets"]):
        measured[target["work"], target["name"]].append(target)
    return [max(same, key=lambda t: (not t["passed"], strain(t))) for same in measured.values()]


def tables(results: Json) -> list[Json]:
    """Several cases may each add rows to one table."""
    joined: dict[str, Json] = {}
    for table in (table for case in results["cases"] for table in case["tables"]):
        joined.setdefault(table["title"], table | {"rows": []})["rows"].extend(table["rows"])
    return list(joined.values())


def target_rows(results: Json) -> list[Row]:
    return [
        {
            "work": target["work"],
            "figure": target["name"],
            "measured": figure(target["value"]),
            "target": f"{target['relation']} {figure(target['bound'])}",
            "met": "yes" if target["passed"] else "MISSED",
        }
        for target in targets(results)
    ]


def cost_rows(results: Json) -> list[Row]:
    """What each target's case cost, and its baseline if it has one."""
    measured = [
        (f"{case['function']}{label}", run)
        for case in results["cases"]
        if case["targets"] and "seconds" in case
        for label, run in (("", case), (" (baseline)", case.get("baseline")))
        if run
    ]
    return [
        {
            "function": name,
            "size": ", ".join(f"{key} {value:,}" for key, value in run["size"].items()),
            "queries": figure(run["queries"]),
            "error": figure(run["error"], 2),
            "oracle, s": figure(run["oracle_seconds"]),
            "learner, s": figure(run["learner_seconds"]),
            "peak MB": figure(round(run["peak_megabytes"])),
        }
        for name, run in measured
    ]
