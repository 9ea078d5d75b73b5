"""The table that ends a run."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from attention_claims.reporting.numbers import cell, comparison
from attention_claims.reporting.verdicts import FAILING, PROOFS, TESTS, Verdict

WIDTH = 100

Json = Mapping[str, Any]
Line = tuple[str, dict[str, bool]]
"""A line of text, and its colour as pytest's terminal takes it."""

_LETTERS = dict(zip(PROOFS + TESTS, "SIWdrc", strict=True))
_LEGEND = (
    "Proof, of one check's statement only: S symbolic, I interval, W witness.",
    "Tested, not proved: d precision (digits), r statistical (rate), c property (cases, search).",
)


def summary(results: Json, verbose: bool) -> Iterator[Line]:
    claims, audit = results["claims"], results["audit"]
    rows = [("claim", "source", "verdict", "evidence", "observed against promised")]
    rows += [_row(claim, audit) for claim in claims]
    widths = [max(len(row[column]) for row in rows) for column in range(4)]

    for row, claim in zip(rows, [None, *claims], strict=True):
        start = "".join(f"{cell:<{width}}  " for cell, width in zip(row, widths, strict=False))
        yield from _wrapped(start, row[-1], _colour(claim) if claim else {"bold": True})
        if claim and verbose:
            yield from _checks(claim)
    yield "", {}
    for line in (*_LEGEND, *_apart(claims, audit), *_totals(results)):
        yield from _wrapped("", line, {})


def headline(claim: Json) -> str:
    """A claim's main figure against its bound, or the reason that it has none."""
    return comparison(claim["headline"]) if claim["headline"] else str(claim["reason"])


def _row(claim: Json, audit: bool) -> tuple[str, str, str, str, str]:
    counted = [c for c in claim["checks"] if not audit or c["subject"] == "implementation"]
    kinds = {check["evidence"] for check in counted if check["verdict"] == Verdict.HOLDS}
    letters = " ".join(letter for kind, letter in _LETTERS.items() if kind in kinds)
    verdict, figure = claim["verdict"], " ".join(headline(claim).split())
    if claim["incomplete"] and verdict not in FAILING:
        verdict = "incomplete"
    return claim["id"], claim["source"], verdict, letters, textwrap.shorten(figure, 160)


def _checks(claim: Json) -> Iterator[Line]:
    yield from _wrapped("  ", f"{claim['statement']} ({claim['origin']})", {})
    for check in claim["checks"]:
        title = f"{check['name']}: {check['verdict']} ({check['evidence']}, {check['subject']})"
        yield from _wrapped("  - ", title, _colour(check))
        for line in (check["reason"], *map(comparison, check["observations"])):
            yield from _wrapped("      ", line, {}) if line else ()
        for name, rows in check["series"].items():
            for row in rows:
                cells = (f"{key} {cell(value)}" for key, value in row.items())
                yield from _wrapped("      ", f"{name}: {', '.join(cells)}", {})
    yield "", {}


def _apart(claims: list[Json], audit: bool) -> Iterator[str]:
    """In an audit, what passed without saying anything about the implementation."""
    passed = Counter(
        claim["id"]
        for claim in claims
        for check in claim["checks"]
        if check["subject"] != "implementation" and check["verdict"] == Verdict.HOLDS
    )
    if audit and passed:
        listed = ", ".join(f"{key} ({count})" for key, count in passed.items())
        yield f"Checks of the mathematics alone, which earn the implementation nothing: {listed}."


def _totals(results: Json) -> Iterator[str]:
    counts = Counter(claim["verdict"] for claim in results["claims"] if not claim["incomplete"])
    totals = [f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict]]
    if partial := [claim["id"] for claim in results["claims"] if claim["incomplete"]]:
        totals.append(f"{len(partial)} incomplete (only some of the checks ran)")
    if results["not_run"]:
        totals.append(f"{len(results['not_run'])} not run")
    yield f"Claims: {', '.join(totals)}. Seed {results['seed']}, profile {results['profile']}."


def _colour(judged: Json) -> dict[str, bool]:
    if judged["verdict"] in FAILING:
        return {"red": True}
    if judged.get("incomplete"):
        return {"yellow": True}
    return {"green": True} if judged["verdict"] == Verdict.HOLDS else {}


def _wrapped(start: str, text: str, style: dict[str, bool]) -> Iterator[Line]:
    indent = " " * len(start)
    for line in textwrap.wrap(
        text, WIDTH, initial_indent=start, subsequent_indent=indent, break_on_hyphens=False
    ) or [start]:
        yield line, style
