"""`make report`: rebuild REPORT.md and its figures from a folder of results."""

import argparse
import sys
from pathlib import Path

from attention_claims.reporting.figures import FIGURES, Data, NoData, render
from attention_claims.reporting.markdown import markdown
from attention_claims.reporting.report import report
from attention_claims.results.files import ResultsError, read_record, write_atomically
from attention_claims.results.measurements import Benchmarks, Tables
from attention_claims.results.records import Results
from attention_claims.results.text import plain

FIGURE_FOLDER = "docs/figures"


def complete_claims(path: Path) -> Results:
    results = read_record(path, Results)
    if results.incomplete or results.selection or not results.claims:
        raise ResultsError(f"{path} is incomplete: it is from a run of only some claims")
    return results


def complete_benchmarks(path: Path) -> Benchmarks:
    results = read_record(path, Benchmarks)
    if results.incomplete or not results.cases:
        raise ResultsError(f"{path} is incomplete: it is from a run of only some benchmarks")
    if not results.timed:
        raise ResultsError(f"{path} is from an untimed run (--benchmark-disable)")
    return results


def build(folder: Path) -> dict[str, str | bytes]:
    """Every file of the report, by its path. Nothing is written until all of them exist."""
    claims = complete_claims(folder / "claims.json")
    timings = complete_benchmarks(folder / "benchmarks.json")
    audits = (read_record(path, Tables) for path in sorted(folder.glob("audit*.json")))
    tables = [table for audit in audits for table in audit.tables]
    files: dict[str, str | bytes] = {}
    pictures = []
    try:
        for draw in FIGURES:
            title, path = draw.__doc__, f"{FIGURE_FOLDER}/{draw.__name__.replace('_', '-')}.png"
            try:
                files[path], reading = render(draw, Data(claims, timings))
                pictures += [f"![{title}]({path})", "", f"**{title}.** {markdown(reading)}", ""]
            except NoData as reason:
                pictures += [f"**{title}.** Not drawn: {markdown(str(reason))}.", ""]
        return files | {"REPORT.md": report(claims, timings, tables, pictures)}
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise ResultsError(
            f"{folder / 'claims.json'} or {folder / 'benchmarks.json'} has malformed "
            f"figures: {error!r}"
        ) from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a folder with claims.json and benchmarks.json")
    try:
        files = build(parser.parse_args().results)
        Path(FIGURE_FOLDER).mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            write_atomically(Path(path), content)
    except (ResultsError, OSError) as error:
        sys.exit(f"error: {plain(str(error))}")


if __name__ == "__main__":
    main()
