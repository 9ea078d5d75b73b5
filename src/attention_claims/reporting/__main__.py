"""`make report`: rebuild REPORT.md, its figures and its appendix from a folder of results."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from attention_claims.reporting.appendix import appendix
from attention_claims.reporting.figures import FIGURES, Data, NoData
from attention_claims.reporting.markdown import markdown
from attention_claims.reporting.plotting import blank, image
from attention_claims.reporting.report import APPENDIX, report
from attention_claims.reporting.sources import Sources
from attention_claims.results.files import ResultsError, write_atomically
from attention_claims.results.text import plain

FIGURE_FOLDER = "docs/figures"


def build(folder: Path) -> dict[str, str | bytes]:
    """Every file of the report, by its path. Nothing is written until all of them exist."""
    sources = Sources.read(folder)
    data = Data(sources.claims, sources.benchmarks)
    files: dict[str, str | bytes] = {}
    pictures = {}
    try:
        for name, (title, draw) in FIGURES.items():
            canvas, path = blank(), f"{FIGURE_FOLDER}/{name}.png"
            try:
                reading = markdown(draw(canvas, data))
            except NoData as reason:
                pictures[name] = [f"**{title}.** Not drawn: {markdown(str(reason))}.", ""]
            else:
                files[path] = image(canvas)
                pictures[name] = [f"![{title}]({path})", "", f"**{title}.** {reading}", ""]
        return files | {"REPORT.md": report(sources, pictures), APPENDIX: appendix(sources)}
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise ResultsError(
            f"claims.json or a benchmarks*.json in {folder} has malformed figures: {error!r}"
        ) from None


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a folder with claims.json and benchmarks.json")
    try:
        files = build(parser.parse_args(words).results)
        Path(FIGURE_FOLDER).mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            write_atomically(Path(path), content)
    except (ResultsError, OSError) as error:
        sys.exit(f"error: {plain(str(error))}")


if __name__ == "__main__":
    main()
