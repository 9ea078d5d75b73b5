"""The text of docs/measurements.md: every check and measurement that the report leaves out."""

import re
from collections import defaultdict
from collections.abc import Iterator

from attention_claims.reporting import benchmarks
from attention_claims.reporting.markdown import markdown
from attention_claims.reporting.pages import apart, captioned, grid, page
from attention_claims.reporting.report import is_in_report, is_summary
from attention_claims.reporting.sources import Sources
from attention_claims.results.measurements import Benchmarks
from attention_claims.results.records import TIGHTEST, CheckResult, ClaimResult, Results
from attention_claims.results.scaling import AGREEMENT, curves
from attention_claims.results.verdicts import PROOFS, worst

Lines = Iterator[str]


def appendix(sources: Sources) -> str:
    timings = sources.benchmarks
    tables = [table for table in benchmarks.tables(timings) if not is_in_report(table)]
    tables += [table for table in sources.audits if not is_summary(table)]
    lines = [
        "This page has every check and every measurement that [REPORT.md](../REPORT.md) leaves "
        "out. [benchmarks.md](benchmarks.md) describes how the times are taken.",
        *_scaling(timings),
        *_targets(timings),
        *(apart("## Studies") if tables else ()),
        *(line for table in tables for line in captioned(table)),
        *apart("## Each claim"),
        "A check with several cases shows its worst, and `pytest claims -v` lists every case. A "
        f'figure that starts with "{TIGHTEST.strip()}" is the largest ratio of observed to '
        "promised among the instances that the check sampled. Where a theorem promises an exact "
        "result, the bound is our own allowance for rounding.",
        *(line for claim in sources.claims.claims for line in _claim(claim)),
        *_runs(sources),
    ]
    return page("Measurements", lines)


def _scaling(timings: Benchmarks) -> Lines:
    fitted = [curve for curve in curves(timings).values() if curve.time]
    yield from apart("## Scaling")
    yield (
        'An entry such as "2.9 ± 0.2 (3)" says that the cost grew as the size to the power 2.9, '
        "with a 95% interval of ± 0.2, where we predict the power 3. The time and the memory "
        "leave out the oracle's. Buffers of a fixed size may hide the growth of the memory. "
        'The size "bits" is log₂(1/ε), and m is the number of measurements or of hidden units.'
    )
    rows = zip(benchmarks.fit_rows(timings), fitted, strict=True)
    yield from grid(
        [row | {"why that time": c.sweep.term or "includes the oracle's"} for row, c in rows]
    )
    for curve in (curve for curve in fitted if abs(curve.excess) > AGREEMENT):
        shape, cause = ("flatter", curve.sweep.hidden_by) if curve.excess < 0 else ("steeper", None)
        yield (
            f"- **{markdown(curve.name)} over {markdown(curve.sweep.parameter)}** is {shape} than "
            f"predicted. {markdown(cause or 'The cause is not known')}."
        )


def _targets(timings: Benchmarks) -> Lines:
    if rows := benchmarks.target_rows(timings, lambda target: not is_in_report(target)):
        yield from apart("## Targets")
        yield "We set these targets ourselves, to notice a slowdown. They compare us with nobody."
        yield from grid(rows)
    if costs := benchmarks.cost_rows(timings):
        yield (
            "The next table gives what the runs with a target cost. The times are CPU times, "
            "unless release 0.1 recorded them, which used the wall clock. The peak memory is that "
            "of the whole process, and includes whatever earlier cases loaded."
        )
        yield from grid(costs)


def _claim(claim: ClaimResult) -> Lines:
    yield from apart(f"### {markdown(claim.id)}")
    yield markdown(f"{claim.statement} Source: {claim.source} ({claim.origin}).")
    # The checks of one theorem share a name, and each says which instances it tries.
    alike = defaultdict(list)
    for check in claim.checks:
        alike[check.check, check.statement].append(check)
    rows, said = [], set[tuple[str, str]]()
    for (name, statement), cases in alike.items():
        new = [part for part in re.split(r"(?<=\.) ", statement) if (name, part) not in said]
        said |= {(name, part) for part in new}
        label = cases[0].name if len(cases) == 1 else f"{name} ({len(cases)} cases)"
        rows.append({"check": label, "what it checks": " ".join(new)} | _outcome(cases))
    yield from grid(rows)


def _outcome(cases: list[CheckResult]) -> dict[str, str]:
    verdict, observed = worst(case.verdict for case in cases), defaultdict(list)
    for observation in (o for case in cases for o in case.observations):
        observed[observation.name].append(observation)
    shown = [str(max(same, key=lambda o: o.severity)) for same in observed.values()]
    reasons = [case.reason for case in cases if case.verdict == verdict and case.reason]
    kind = "proof" if cases[0].evidence in PROOFS else "test"
    return {
        "evidence": f"{kind}: {cases[0].evidence}",
        "verdict": verdict.value,
        "observed against promised": "; ".join(reasons[:1] or shown),
    }


def _runs(sources: Sources) -> Lines:
    runs: dict[str, Results | Benchmarks] = {"claims.json": sources.claims, **sources.runs}
    yield from apart("## Versions")
    yield from grid(
        [
            {
                "file": name,
                "implementation": run.implementation,
                "versions": ", ".join(f"{package} {v}" for package, v in run.versions.items()),
            }
            for name, run in runs.items()
        ]
    )
