"""The parts of a page that say what was checked. Every word on a proof or a verdict is computed."""

import shlex
from collections.abc import Iterator

from attention_claims.harness.catalogue import Entry
from attention_claims.harness.checking.prover import statements_of
from attention_claims.pages.book import Book
from attention_claims.pages.code import theorems_of
from attention_claims.pages.markup import fenced, table
from attention_claims.pages.notation import as_text
from attention_claims.pages.proofs import Standing, conditions_of, side_results_of
from attention_claims.results.numbers import Stored, decimal, figure
from attention_claims.results.records import TIGHTEST

_PROOF = {
    Standing.PROVED: "Coq accepted what follows, in the recorded run.",
    Standing.CONDITIONAL: "Coq accepted what follows, in the recorded run.",
    Standing.UNCHECKED: "No recorded run shows that Coq accepts what follows.",
    Standing.TESTED: "Coq has no theorem for this claim's statement.",
}


def command(entry: Entry, *options: str, verb: str = "check") -> str:
    folder = ["--claims-dir", str(entry.folder)] if entry.folder else []
    claim = ["--claims-id", entry.claim.id] if verb == "check" else [entry.claim.id]
    return shlex.join(["attention-claims", verb, *claim, *folder, *options])


def tightness(book: Book, entry: Entry) -> Iterator[str]:
    result, claim = book.result(entry), entry.claim.id
    hunted = [(str(r["inequality"]), r["ratio"]) for r in book.hunted if r["claim"] == claim]
    sampled = [
        (note.name.removeprefix(TIGHTEST), note.value)
        for check in (result.checks if result else ())
        for note in check.observations
        if note.name.startswith(TIGHTEST)
    ]
    shares = dict[str, Stored]()
    for name, share in hunted + sampled:
        shares[name] = max(share, shares.get(name, share), key=decimal)
    if shares:
        yield (
            f"The recorded run{' and a hunt for the worst case' * bool(hunted)} came this close to "
            "each bound. A share of 1 meets the bound exactly. These figures are no proof, since a "
            "longer search may find a worse case. Where the theorem promises an exact result, the "
            "bound is our own allowance for rounding."
        )
        rows = ([as_text(name), figure(share, 2)] for name, share in shares.items())
        yield table(["Quantity", "Largest share of its bound"], rows)


def how_far(book: Book, entry: Entry) -> Iterator[str]:
    yield from _proof(book, entry)
    yield from _checks(entry)
    yield "### The verdict"
    if result := book.result(entry):
        run, has_all = book.results, all(any(map(c.gave, result.checks)) for c in entry.checks)
        partly = "" if has_all and not result.incomplete else " That run lacks some of the checks."
        judged = result.reference or run.implementation
        about = f"{judged}, with the profile {run.profile} and the seed {run.seed}"
        yield f"**{result.verdict.capitalize()}** in the recorded run of {as_text(about)}.{partly}"
    else:
        yield "No run of this claim is recorded."
    yield "To run it yourself:"
    hunt = f"\n{command(entry, verb='hunt')}  # search for the worst case" * bool(
        theorems_of(entry)
    )
    yield fenced("sh", command(entry, "-v") + hunt)
    if settings := entry.claim.settings:
        rows = (
            [f"`{name}`", f"{s.default:g}", f"{s.low:g} to {s.high:g}", as_text(s.meaning)]
            for name, s in settings.items()
        )
        yield table(["`--claims-set`", "Default", "Range", "Meaning"], rows)


def _proof(book: Book, entry: Entry) -> Iterator[str]:
    standing, statements = book.standing(entry), statements_of(entry)
    yield "### The proof"
    yield f"**{standing[0].upper()}{standing[1:]}.** {_PROOF[standing]}"
    if statements and (conditions := conditions_of(entry)):
        yield f"**The condition:** {as_text('; '.join(conditions))}."
    for statement in statements:
        yield as_text(statement.comment)
        yield fenced("coq", statement.text)
    if sides := side_results_of(entry):
        yield "These side results are stated in Coq too:"
        yield "\n".join(f"- `{side.name}`: {as_text(side.comment)}" for side in sides)
    if statements:
        yield (
            "The terms are defined in [the specification](../../proofs/Specification.v). "
            "A proof leaves you to trust Coq, its axioms for the real numbers, and that the "
            "statement means what this page says. It speaks of exact arithmetic, so that any "
            "program meets it is only tested. See [all that is trusted](../proofs.md)."
        )


def _checks(entry: Entry) -> Iterator[str]:
    place = f"claims/{entry.path}"
    file = as_text(entry.path) if entry.folder else f"[{place}](../../{place})"
    yield "### The checks"
    if theorems := theorems_of(entry):
        sources = dict.fromkeys(c.name.partition("[")[2][:-1] for c in entry.checks if c.theorem)
        yield f"The harness runs this on many instances, of these kinds: {', '.join(sources)}."
        yield fenced("python", "\n\n\n".join(theorems))
    others = [check for check in entry.checks if not check.theorem]
    yield f"{'More checks' if theorems and others else 'The checks'} are in {file}."
    yield "\n".join(
        f"- `{check.name}` ({check.evidence}, of the {check.subject}): {as_text(check.statement)}"
        for check in others
    )
