"""What `attention-claims bench --against` prints."""

from itertools import groupby

from attention_claims.reporting.terminal import lines, table, text
from attention_claims.results.cost_gate import Comparison

COLUMNS = ("queries", "time", "exponent")
WHAT_ROSE = {
    "queries": "the queries rose: ",
    "time": "the time rose against the calibration: ",
    "exponent": "the exponent of the time grew: ",
    "sweep": "",
}


def cost_lines(found: list[Comparison]) -> list[str]:
    rows = []
    for (function, parameter), own in groupby(found, lambda c: (c.function, c.parameter)):
        cells: dict[str, str] = {comparison.what: comparison.finding for comparison in own}
        figures = [cells["sweep"]] if "sweep" in cells else [cells.get(c, "") for c in COLUMNS]
        rows.append([function, parameter, *figures])
    worse = [
        f"WORSE  {c.function} over {c.parameter}: {WHAT_ROSE[c.what]}{c.finding}"
        for c in found
        if c.is_worse
    ]
    totals = f"Against the file: {len(worse)} worse."
    header = ("function", "over", *COLUMNS)
    return lines(["", table(header, rows, fixed=2), "", *map(text, worse), text(totals)])
