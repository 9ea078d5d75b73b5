"""The table that `attention-claims sweep` prints."""

import textwrap
from collections import defaultdict

from rich.text import Text

from attention_claims.reporting.terminal import lines, table, text
from attention_claims.results.sweeps import ClaimSweep, Point
from attention_claims.results.verdicts import Verdict

NO_RESULT = "gave a result"
"""The observation that fails where a learner refuses or crashes outside the hypotheses."""


def sweep_lines(sweep: ClaimSweep, name: str | None, colour: bool) -> list[str]:
    """`name` is the figure to show."""
    header = (sweep.setting, "verdict", name or "", "promised" if name else "", "")
    outside = defaultdict(list)
    for point in (point for point in sweep.rows if point.outside):
        outside[point.outside].append(shown(point.value))
    others = [other for other in sweep.figures() if other != name]
    notes = [
        *(f"Outside at {', '.join(values)}: {why}" for why, values in outside.items()),
        *[f"Other figures, for --figure: {'; '.join(others)}."] * bool(others),
        f"Only the checks that read {sweep.setting} are shown. "
        f"Seed {sweep.seed}, profile {sweep.profile}.",
    ]
    title = text(f"{sweep.claim} across {sweep.setting}, for {sweep.implementation}", "bold")
    rows = [_row(point, name, others) for point in sweep.rows]
    return lines([title, "", table(header, rows, fixed=4), "", *map(text, notes)], colour)


def shown(value: int | float) -> str:
    return f"{value:.12g}"


def _remark(point: Point) -> str:
    """Why a check did not hold or, outside the hypotheses, what became of the promise."""
    if not point.outside:
        return point.result.reason or ""
    checks, prefix = point.result.checks, f"{point.outside}; it "
    missed = [o.name for check in checks for o in check.observations if o.passed is False]
    causes = [check.diagnosis for check in checks if check.diagnosis]
    causes += [c.reason.removeprefix(prefix) for c in checks if c.reason and prefix in c.reason]
    if NO_RESULT in missed:
        return ": ".join(["not every instance gave a result", *causes[:1]])
    if missed:
        return f"misses: {'; '.join(dict.fromkeys(missed))}"
    return causes[0] if causes else "keeps the promise anyway" * bool(point.worst)


def _row(point: Point, name: str | None, others: list[str]) -> list[Text]:
    """A figure may exist only where a check fails. A row that holds then shows the next one."""
    holds, worst = point.result.verdict == Verdict.HOLDS, point.worst
    observed, promised = "none", ""
    if seen := next((worst[key] for key in (name, *others * holds) if key in worst), None):
        value, bound = seen.figures
        observed = value if seen.name == name else f"{value} ({seen.name})"
        promised = f"{seen.relation} {bound}"
    style = "red" if point.fails else "green" if holds else "yellow"
    verdict = "outside" if point.outside else point.result.verdict
    cells = shown(point.value), verdict, observed, promised, textwrap.shorten(_remark(point), 200)
    return [text(cell, style) for cell in cells]
