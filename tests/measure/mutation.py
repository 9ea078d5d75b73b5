"""Edit the textbook with mutmut, one token at a time, and see which edits the audit lets through.

    python -m tests.measure.mutation [FILE.py ...]

Each survivor needs its own entry in survivors.toml. With file names, no results are written.
"""

import ast
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import mutmut

from attention_claims.harness.catalogue import load_catalogue
from attention_claims.pages.code import TEXTBOOK, procedure_of
from attention_claims.results.measurements import Table

from .forked import audit
from .studies import write

SURVIVORS = Path(__file__).with_name("survivors.toml")

SLOWDOWN = 5
"""A mutant is stopped once it has used this many times the CPU of the unedited textbook's audit."""


@dataclass(frozen=True)
class Mutant:
    """A file's source with one edit. `function` is the one that holds the edit, if any does."""

    file: str
    function: str | None
    edit: str
    source: str


def mutants_of(file):
    source = (TEXTBOOK / file).read_text()
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    for mutation in mutmut.list_mutations(mutmut.Context(source)):
        edited, _ = mutmut.mutate(mutmut.Context(source, mutation))
        line = mutation.line_number + 1
        function = next((f.name for f in functions if _first_line(f) <= line <= f.end_lineno), None)
        new = [text for text in edited.splitlines() if text not in source.splitlines()]
        edit = new[0].partition("  #")[0].strip() if new else f"{function} without {mutation.line}"
        yield Mutant(file, function, edit, edited)


def _first_line(function):
    return min(node.lineno for node in (function, *function.decorator_list))


@cache
def claims_served(file, function):
    """Those whose procedure calls the function. Code outside a function serves its whole file."""
    return [
        claim
        for claim, entry in load_catalogue().items()
        for called in [procedure_of(entry)]
        if any(file in (d.file.name, "__init__.py") and function in (d.name, None) for d in called)
    ]


@cache
def usual_seconds(claim):
    unedited = audit(TEXTBOOK.parent, claim)
    if unedited.ending != "passed":
        sys.exit(f"the textbook fails {claim} without any edit:\n{unedited.output}")
    return unedited.seconds


def ending_of(mutant):
    """How the first audit that fails ends, or "passed". The cheapest claim goes first."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "textbook")
        shutil.copytree(TEXTBOOK, copy, ignore=shutil.ignore_patterns("__pycache__"))
        (copy / mutant.file).write_text(mutant.source)
        for claim in sorted(claims_served(mutant.file, mutant.function), key=usual_seconds):
            ending = audit(folder, claim, SLOWDOWN * usual_seconds(claim)).ending
            if ending != "passed":
                return ending
    return "passed"


def main(files):
    git = ["git", "-C", TEXTBOOK, "describe", "--always", "--dirty"]
    commit = subprocess.run(git, capture_output=True, text=True, check=True).stdout.strip()
    chosen = files or sorted(path.name for path in TEXTBOOK.glob("*.py"))
    endings = {}
    for mutant in (mutant for file in chosen for mutant in mutants_of(file)):
        endings[mutant] = ending_of(mutant)
        print(f"{endings[mutant]:8}  {mutant.file}: {mutant.edit}", flush=True)

    survivors = [(m.file, m.edit) for m, ending in endings.items() if ending == "passed"]
    explained = tomllib.loads(SURVIVORS.read_text())
    reasons = {(file, e["edit"]): e for file in chosen for e in explained.get(file, ())}
    found = Counter(survivors)
    problems = [f"needs a reason of its own: {key}" for key in found - Counter(reasons.keys())]
    problems += [f"has a reason, but did not survive: {key}" for key in reasons.keys() - found]
    if problems:
        sys.exit("\n".join(problems))
    if not files:
        write_tables(commit, Counter(endings.values()), reasons)


def write_tables(commit, endings, reasons):
    total = endings.total()
    killed = total - endings["passed"]
    score = {"commit": commit, "mutants": total, "killed": killed, "score": f"{killed / total:.1%}"}
    missed = sum(reason.get("missed", False) for reason in reasons.values())
    meaning = (
        "The share of small edits to reference/textbook that the audit notices, at the quick "
        f"profile. Of those killed, {endings['violated']} broke a promise, {endings['error']} "
        f"crashed or gave a malformed result, and {endings['too slow']} took too long. Of the "
        f"{endings['passed']} survivors, {missed} are mistakes, or may be, that the audit missed. "
        "The others are model-labelled as harmless inside the hypotheses. The score is no rate of "
        "catching real faults."
    )
    method = (
        f"At commit {commit}, by python -m tests.measure.mutation, with every edit that mutmut "
        "2.5.1 makes. The helpers in reference/arithmetic.py are not edited. A mutant faces the "
        f"claims that call its function, at seed 0. It is stopped at {SLOWDOWN} times the CPU time "
        "of the unedited audit. The reasons are model-labelled."
    )
    rows = [
        {
            "file": file,
            "the edited line": edit,
            "missed": "yes" if reason.get("missed") else "no",
            "why it survives": reason["why"],
        }
        for (file, edit), reason in reasons.items()
    ]
    write(
        "mutation",
        Table("Summary of the mutation study", meaning, [score]),
        Table("Mutants that survived", method, rows),
    )


if __name__ == "__main__":
    main(sys.argv[1:])
