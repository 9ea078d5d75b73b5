"""The table that ends a run."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from attention_claims.results.gate import Change
from attention_claims.results.numbers import cell, comparison
from attention_claims.results.verdicts import FAILING, PROOFS, TESTS, Verdict

WIDTH = 100
CHANGES_SHOWN = 3

Json = Mapping[str, Any]
Line = tuple[str, dict[str, bool]]
"""A line of text, and its colour as pytest's terminal takes it."""

_UNJUDGED = (Verdict.NOT_APPLICABLE, Verdict.NOT_IMPLEMENTED)
_LETTERS = dict(zip(PROOFS + TESTS, "SIWdrc", strict=True))
_LEGEND = (
    "Proof, of one check's statement only: S symbolic, I interval, W witness.",
    "Tested, not proved: d precision (digits), r statistical (rate), c property (cases, search).",
)


def summary(results: Json, verbose: bool) -> Iterator[Line]:
    claims, audit = results["claims"], results["audit"]
    idle = [claim for claim in claims if claim["verdict"] in _UNJUDGED and not verbose]
    judged = [claim for claim in claims if claim not in idle]
    rows = [("claim", "source", "verdict", "evidence", "observed against promised")]
    rows += [_row(claim, audit) for claim in judged]
    widths = [max(len(row[column]) for row in rows) for column in range(4)]

    for row, claim in zip(rows, [None, *judged], strict=True):
        start = "".join(f"{text:<{width}}  " for text, width in zip(row, widths, strict=False))
        yield from _wrapped(start, row[-1], _colour(claim) if claim else {"bold": True})
        for note in notes(claim) if claim else ():
            yield from _wrapped("  ^ ", note, {"yellow": True})
        if claim and verbose:
            yield from _checks(claim)
    if idle:
        yield "", {}
    for claim in idle:
        yield from _wrapped(f"{claim['id']:<32}{shown_verdict(claim):<17}", claim["reason"], {})
    yield "", {}
    for line in (*_LEGEND, *_apart(claims, audit), totals(results)):
        yield from _wrapped("", line, {})


def headline(claim: Json) -> str:
    """A claim's main figure against its bound, or the reason that it has none."""
    return comparison(claim["headline"]) if claim["headline"] else str(claim["reason"])


def shown_verdict(claim: Json) -> str:
    """A claim that ran in part may have failed, but cannot be said to hold."""
    partial = claim["incomplete"] and claim["verdict"] not in FAILING
    return "incomplete" if partial else str(claim["verdict"])


def change_lines(changes: list[Change]) -> Iterator[Line]:
    """What differs from the baseline, at most a few lines for each claim."""
    yield from (("", {}), (tally(changes), {"bold": True}))
    seen: Counter[tuple[str, str]] = Counter()
    for change in (change for change in changes if change.kind != "left out"):
        seen[change.kind, change.claim] += 1
        start, style = f"  {change.kind:<6}  {change.claim:<30}  ", {"red": change.is_worse}
        if seen[change.kind, change.claim] <= CHANGES_SHOWN:
            yield from _wrapped(start, f"{change.what}: {change.before} -> {change.now}", style)
        elif seen[change.kind, change.claim] == CHANGES_SHOWN + 1:
            yield f"{start}and more", style


def tally(changes: list[Change]) -> str:
    kinds = Counter(change.kind for change in changes)
    unselected = f" {kinds['left out']} of its claims were not selected." * bool(kinds["left out"])
    return (
        f"Against the baseline: {kinds['WORSE']} worse, {kinds['better']} better, "
        f"{kinds['known']} known failures.{unselected}"
    )


def notes(claim: Json) -> list[str]:
    """The commonest diagnosis of its failures, and any harmless unruliness."""
    diagnoses = Counter(filter(None, (check.get("diagnosis") for check in claim["checks"])))
    remarks = {remark for check in claim["checks"] for remark in check.get("remarks", ())}
    harmless = [f"{remark}; this did not affect the verdict" for remark in sorted(remarks)]
    return [diagnosis for diagnosis, _ in diagnoses.most_common(1)] + harmless


def _row(claim: Json, audit: bool) -> tuple[str, str, str, str, str]:
    counted = [c for c in claim["checks"] if not audit or c["subject"] == "implementation"]
    kinds = {check["evidence"] for check in counted if check["verdict"] == Verdict.HOLDS}
    letters = " ".join(letter for kind, letter in _LETTERS.items() if kind in kinds)
    figure = textwrap.shorten(headline(claim), 200)
    return claim["id"], claim["source"], shown_verdict(claim), letters, figure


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


def totals(results: Json) -> str:
    counts = Counter(claim["verdict"] for claim in results["claims"] if not claim["incomplete"])
    parts = [f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict]]
    if partial := [claim["id"] for claim in results["claims"] if claim["incomplete"]]:
        parts.append(f"{len(partial)} incomplete (only some of the checks ran)")
    if results["not_run"]:
        parts.append(f"{len(results['not_run'])} not run")
    return f"Claims: {', '.join(parts)}. Seed {results['seed']}, profile {results['profile']}."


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
