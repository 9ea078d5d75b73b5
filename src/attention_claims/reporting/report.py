"""The text of REPORT.md. Every figure in it comes from the results.

The report has what this module names, and the appendix has all the rest.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from attention_claims.reporting import benchmarks
from attention_claims.reporting.markdown import markdown
from attention_claims.reporting.pages import apart, captioned, counted, grid, page
from attention_claims.reporting.sources import Sources
from attention_claims.reporting.summary import headline, shown_proof
from attention_claims.results.measurements import Benchmarks, Table, Target
from attention_claims.results.records import ClaimResult
from attention_claims.results.verdicts import (
    FAILING,
    TESTS,
    Evidence,
    Origin,
    Proof,
    Verdict,
    worst,
)

Lines = Iterator[str]

APPENDIX = "docs/measurements.md"

SUMMARY = "Summary"
"""A table of an audit*.json is in the report if its title starts with this."""

PACKAGE = "attention-claims"

# The benchmarks' tables that are in the report, by title.
BESIDE_THE_PAPERS = (
    "Paper B's largest case",
    "Paper B's schedules with float64 answers",
    "Saturation beside papers B and D",
)
REAL_LAYERS = (
    "Served layers",
    "SmolLM2 with its attention recovered",
    "The inspector on small faults in half precision",
)

# The targets that are in the report, by the start of their work.
SPEEDS = ("min_nuclear_norm", "learn_multi_head, (d, H) = (16, 8)")
WHOLE_LAYERS = ("recover, GPT-2's worst",)


def is_in_report(item: Table | Target) -> bool:
    if isinstance(item, Target):
        return item.work.startswith((*SPEEDS, *WHOLE_LAYERS))
    return item.title in (*BESIDE_THE_PAPERS, *REAL_LAYERS)


def is_summary(table: Table) -> bool:
    return table.title.startswith(SUMMARY)


def report(sources: Sources, pictures: Mapping[str, list[str]]) -> str:
    """`pictures` has the lines that show each figure, by the name of its file."""
    timings, claims = sources.benchmarks, sources.claims.claims
    studies = benchmarks.tables(timings)

    def drawn(*names: str) -> Lines:
        return (line for name in names for line in pictures.get(name, ()))

    def titled(titles: tuple[str, ...]) -> Lines:
        return _tables(table for title in titles for table in studies if table.title == title)

    def aimed_at(works: tuple[str, ...]) -> list[str]:
        return grid(benchmarks.target_rows(timings, lambda target: target.work.startswith(works)))

    sections: dict[str, Iterable[str]] = {
        "Verdicts": _verdicts(claims),
        "What is proved": _proved(claims),
        "What the papers do not say": _findings(claims),
        "How tight the bounds are": [*_hunts(sources.hunts), *drawn("clipped-logit")],
        "Noise": drawn("noise", "noise-withstood"),
        "Precision": drawn("precision", "digits-lost", "float64-success"),
        "Queries": drawn("queries", "phase-transition"),
        "Speed": [*drawn("run-time", "exponents"), _ON_SPEEDS, *aimed_at(SPEEDS)],
        "Beside the papers": titled(BESIDE_THE_PAPERS),
        "How far the checks can be trusted": [
            _ON_AUDITS,
            *_tables(filter(is_summary, sources.audits)),
        ],
        "Real layers": [_ON_LAYERS, *aimed_at(WHOLE_LAYERS), *titled(REAL_LAYERS)],
        "Method": _method(sources),
    }
    body = (line for title, own in sections.items() for line in (*apart(f"## {title}"), *own))
    return page("Report", [*_lead(claims, timings), *body])


_ON_SPEEDS = "The next table compares our time with that of the plain way to do the same work."
_ON_AUDITS = (
    "A check is useful if it fails on wrong code and passes on correct code. These studies "
    "measure how often that happens."
)
_ON_LAYERS = (
    "These results are about the attention layers of trained models, which the papers do not "
    "cover. They are measured, and not proved. In the first table, `recover` finds all the heads "
    "of a GPT-2 layer from its answers alone. [docs/recovering.md](docs/recovering.md) and "
    "[docs/inspecting.md](docs/inspecting.md) describe the tools."
)


def _tables(tables: Iterable[Table]) -> Lines:
    return (line for table in tables for line in captioned(table))


def _lead(claims: list[ClaimResult], timings: Benchmarks) -> Lines:
    failed = [claim for claim in claims if claim.verdict != Verdict.HOLDS]
    proofs = Counter(claim.proof for claim in claims)
    unchecked = proofs[Proof.NOT_CHECKED]
    caveat = f" The proofs of {unchecked} were not checked in this run." if unchecked else ""
    yield (
        f"**Of {counted(len(claims), 'claim')}, {proofs[Proof.PROVED]} are proved in Coq, and "
        f"{proofs[Proof.CONDITIONAL]} more given a condition.{caveat} "
        f"Run against our code, {len(claims) - len(failed)} hold.**"
    )
    problems = [f"{c.id} is {c.verdict}: {c.reason}" for c in failed]
    problems += [f"The benchmark {c.id} failed" for c in timings.cases if c.outcome == "failed"]
    problems += [f"Missed: {t.work}: {t}" for t in benchmarks.targets(timings) if not t.passed]
    yield ""
    yield from (f"- **{markdown(problem)}**" for problem in problems)
    yield from apart(
        "A claim is one result about recovering the weights of softmax attention from queries. "
        "Most claims come from two papers, called A and B, and the others are our own. "
        "[The companion](docs/theorems/README.md) explains each claim and the notation. This page "
        f"gives the main results, and [{APPENDIX}]({APPENDIX}) has every check and every other "
        "measurement."
    )


def _verdicts(claims: list[ClaimResult]) -> Lines:
    yield (
        'The column "proof" says whether Coq accepted the statement of the claim. The column '
        '"checks" says how our code fared on it. The last column gives one figure of the claim '
        "beside its bound. Where a theorem promises an exact result, that bound is our own "
        "allowance for rounding."
    )
    yield from grid(
        [
            {
                "claim": claim.id,
                "source": claim.source + "†" * (claim.origin == Origin.RECONSTRUCTED),
                "proof": shown_proof(claim) + " a condition" * (claim.proof == Proof.CONDITIONAL),
                "checks": claim.verdict.upper() if claim.verdict in FAILING else claim.verdict,
                "observed against promised": headline(claim),
            }
            for claim in claims
        ]
    )
    yield "† We rebuilt this statement from a summary, so it may differ from the paper's."


def _proved(claims: list[ClaimResult]) -> Lines:
    held = [check for claim in claims for check in claim.checks if check.verdict == Verdict.HOLDS]
    theorems, kinds = {t for c in held for t in c.theorems}, Counter(c.evidence for c in held)
    yield (
        "A proof is about exact arithmetic. That any program recovers a model, ours included, is "
        "only tested. [docs/proofs.md](docs/proofs.md) lists what a proof leaves you to trust."
    )
    counts = {
        "Theorems that Coq accepted, side results included": len(theorems),
        "Checks of algebraic identities in SymPy": kinds[Evidence.SYMBOLIC],
        "Checks in interval arithmetic": kinds[Evidence.INTERVAL],
        "Checks of an explicit example or counterexample": kinds[Evidence.WITNESS],
        "Tests that pass, which are no proof": sum(kinds[kind] for kind in TESTS),
    }
    yield from grid([{"evidence": kind, "count": f"{n:,}"} for kind, n in counts.items()])
    yield (
        "Only Coq's theorems make a claim count as proved. A check in one of the next three rows "
        "proves its own small statement, such as one step of a proof."
    )
    if conditional := [claim for claim in claims if claim.proof == Proof.CONDITIONAL]:
        yield from apart("These proofs assume something that we have not proved:")
    for claim in conditional:
        given = markdown(str(claim.given).rstrip("."))
        yield f"- **{markdown(claim.id)}** is proved given {given}."


def _findings(claims: list[ClaimResult]) -> Lines:
    yield from ("We found these while checking the claims. Each rests on a check that holds.", "")
    for claim in claims:
        if shown := [text for name, text in claim.findings.items() if _holds(claim, name)]:
            yield f"- **{markdown(claim.id)}**"
            yield from (f"  - {markdown(text)}" for text in shown)


def _holds(claim: ClaimResult, name: str) -> bool:
    verdicts = [check.verdict for check in claim.checks if check.check == name]
    return bool(verdicts) and worst(verdicts) == Verdict.HOLDS


def _hunts(tables: list[Table]) -> Lines:
    if not tables:
        yield "No hunt for a worst case is recorded."
        return
    yield (
        "`attention-claims hunt` searches inside a theorem's hypotheses for the model and the "
        "noise that come closest to breaking its promise. The ratio is what it observed over what "
        "the theorem promises, so 1 is tight and more than 1 is a violation. These hunts ran the "
        "procedures as they are stated, without our guards for floating point."
    )
    yield from apart(
        "**A hunt that finds no violation is no proof.** A longer hunt may find a larger ratio."
    )
    yield from _tables(tables)


def _method(sources: Sources) -> Lines:
    claims = sources.claims
    command = f"pytest claims --claims-profile {claims.profile}"
    rows = [("claims.json", claims.versions[PACKAGE], command, str(claims.seed), claims.machine)]
    for name, run in sources.runs.items():
        how, hardware = run.command + ", resumed" * run.resumed, f"{run.processor}, {run.machine}"
        rows.append((name, run.versions[PACKAGE], how, str(run.seed), hardware))
    yield (
        "This page is made from the files in docs/results. `make results` and `make audit-results` "
        "measure again, and `make report` rebuilds the page. "
        "[docs/benchmarks.md](docs/benchmarks.md) describes how the times are taken."
    )
    header = ("file", "release", "command", "seed", "hardware")
    yield from grid([dict(zip(header, row, strict=True)) for row in rows])
