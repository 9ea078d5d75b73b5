"""From the records of single checks to the results of a run, as `--claims-json` writes them."""

import os
import platform
from importlib.metadata import version
from typing import Any

from attention_claims.harness.catalogue import Entry
from attention_claims.harness.plugin.options import Options
from attention_claims.harness.running.program import Program
from attention_claims.results.files import FORMAT
from attention_claims.results.numbers import strain
from attention_claims.results.verdicts import FAILING, Verdict, worst

Record = dict[str, Any]

PACKAGES = ("attention-claims", "numpy", "scipy", "mpmath", "python-flint", "sympy", "cvxpy")


def environment() -> Record:
    """The versions and the kind of machine, with nothing that identifies it."""
    return {
        "versions": {"python": platform.python_version()} | {p: version(p) for p in PACKAGES},
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
    }


def run_results(
    options: Options,
    program: Program,
    records: dict[str, dict[str, Record]],
    plans: dict[str, list[str]],
) -> Record:
    """`records` holds the checks that ran and `plans` the names of all, both by claim."""
    claims = [
        _claim(entry, records[key], plans[key], program.is_reference)
        | {"settings": options.settings[key]}
        for key, entry in options.claims.items()
        if key in records
    ]
    not_run = [key for key in options.claims if key not in records]
    return {
        "format": FORMAT,
        "implementation": program.name,
        "audit": not program.is_reference,
        "seed": options.seed,
        "profile": options.profile,
        "selection": list(options.claims) if options.asked_by_id else None,
        "incomplete": bool(not_run) or any(claim["incomplete"] for claim in claims),
        "not_run": not_run,
        **environment(),
        "claims": claims,
    }


def _claim(entry: Entry, ran: dict[str, Record], plan: list[str], is_reference: bool) -> Record:
    checks, claim = [ran[name] for name in plan if name in ran], entry.claim
    # In an audit, anything may fail a claim, but only a judged result can make it hold.
    counted = [
        check
        for check in checks
        if is_reference or check["subject"] == "implementation" or check["verdict"] in FAILING
    ]
    verdict, reason = Verdict.NOT_APPLICABLE, "no check judged the implementation"
    if counted:
        verdict = worst(check["verdict"] for check in counted)
        reason = next(check["reason"] for check in counted if check["verdict"] == verdict)
    deciding = [check for check in counted if check["verdict"] == verdict]
    return {
        "id": claim.id,
        "verdict": verdict.value,
        "reason": reason,
        "incomplete": len(checks) < len(plan),
        "statement": claim.statement,
        "source": claim.source,
        "origin": claim.origin.value,
        "findings": dict(claim.findings),
        "headline": _headline(entry, deciding),
        "checks": checks,
    }


def _headline(entry: Entry, checks: list[Record]) -> Record | None:
    """The comparison that failed, else the worst case of the first headline that was observed."""
    compared = [(c["name"], o) for c in checks for o in c["observations"] if "bound" in o]
    if not checks or checks[0]["verdict"] != Verdict.HOLDS:
        return next((o for _, o in compared if not o["passed"]), None)
    for check in entry.checks:
        own = [o for name, o in compared if name.partition("[")[0] == check.name]
        if wanted := [o for o in own if check.headline and o["name"].startswith(check.headline)]:
            return dict(max(wanted, key=strain))
    return dict(compared[0][1])
