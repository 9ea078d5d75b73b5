"""The report of a failed check: the value, the requirement, the instance and a line to paste."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from attention_claims.harness.checking.check_run import CheckRun
from attention_claims.harness.checking.judge import Judge
from attention_claims.harness.checking.kinds import Bounds
from attention_claims.harness.checking.luck import deciding_run
from attention_claims.harness.failures.describe import describe, show
from attention_claims.harness.failures.diagnose import diagnose
from attention_claims.harness.failures.saved import save_instance
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.outcomes import Outcome
from attention_claims.results.records import LOOKS_LIKE_FLOAT32
from attention_claims.results.text import plain

STATEFUL = "it passes in a fresh process: it keeps state between calls, or ignores its rng"

Section = tuple[str, list[str]]


def diagnosis_of(failed: CheckRun) -> str | None:
    """Only a result that missed a bound on its error has one, or a token rounded past a limit."""
    if failed.outcome and failed.outcome.reason.endswith(LOOKS_LIKE_FLOAT32):
        return LOOKS_LIKE_FLOAT32
    run = failed.judge.latest if failed.judge and failed.judge.bounds else None
    return diagnose(run) if run and not run.failure else None


def failure_report(
    failed: CheckRun, command: list[str], test: str, *, save_to: Path | None, thorough: bool
) -> str:
    """`command` runs the claim, and pytest knows the check as `test`.

    With `thorough`, call the implementation again to find a smaller failing instance.
    """
    claim, outcome = failed.entry.claim, failed.outcome
    assert outcome
    sections: list[Section] = [
        ("check", [failed.check.statement]),
        (outcome.verdict.value, [line[:500] for line in outcome.reason.splitlines()[:10]]),
        ("where", (failed.expect.situation or "").splitlines()),
    ]
    if failed.judge and failed.judge.instance:
        sections += _about_the_call(failed, failed.judge, save_to, thorough)
    elif thorough and failed.shrink:
        sections.append(("smaller", [failed.shrink(), *str(failed.expect.situation).splitlines()]))
    sections.append(("traceback", [line[:500] for line in outcome.detail.splitlines()[-40:]]))

    alone = [] if failed.diagnosis == STATEFUL else ["-k", test]
    sections.append(("reproduce", [shlex.join(command + alone)]))
    folders = [f"--claims-dir={failed.entry.folder}"] * bool(failed.entry.folder)
    sections.append(
        ("learn more", [shlex.join(["attention-claims", "explain", claim.id, *folders])])
    )
    lines = [f"{claim.id}: {failed.name}"]
    for title, body in sections:
        lines += [f"  {'' if k else title:<11}{plain(line)}" for k, line in enumerate(body)]
    return "\n".join(lines)


def _about_the_call(
    failed: CheckRun, judge: Judge, save_to: Path | None, thorough: bool
) -> list[Section]:
    assert judge.instance
    output, smaller, first = judge.program.output().splitlines()[-20:], [], judge.latest
    if thorough and first and judge.bounds and _passes_afresh(judge):
        failed.diagnosis = STATEFUL
    elif thorough and failed.shrink:
        complaint = failed.shrink()
        if judge.latest is not first:
            smaller = [f"on this one: {complaint[:300]}"]

    run, bounds = judge.latest, judge.bounds
    instance = run.instance if run else judge.instance
    sections = [
        ("diagnosis", [failed.diagnosis] if failed.diagnosis else []),
        ("instance", describe(instance) + smaller),
    ]
    if run and not run.failure:
        sections.append(("returned", [show(run.result)]))
    elif run and run.failure and failed.outcome and run.failure.reason != failed.outcome.reason:
        ending = run.failure.detail or ("" if smaller else run.failure.reason)
        sections.append(("it ended", ending.splitlines()[-20:]))
    return [*sections, _saved(failed, instance, bounds, save_to), ("its output", output)]


def brief_report(failed: CheckRun, save_to: Path | None) -> str:
    """One line, for a failure whose cause has been shown in full already."""
    assert failed.outcome
    if failed.judge and (run := failed.judge.latest):
        _saved(failed, run.instance, failed.judge.bounds, save_to)
    return plain(f"{failed.claim_id}: {failed.name}: {failed.outcome.reason}")


def _saved(failed: CheckRun, instance: Instance, bounds: Bounds, folder: Path | None) -> Section:
    if folder is None:
        return "saved", []
    name = re.sub(r"[^\w.-]+", "-", f"{failed.claim_id}.{failed.name}").strip("-")
    try:
        loading = save_instance(folder / f"{name}.json", instance, bounds, failed.entry.folder)
    except (OSError, ValueError) as error:
        return "not saved", [str(error)]
    return "saved", [loading]


def _passes_afresh(judge: Judge) -> bool:
    assert judge.latest
    judge.program.stop()
    with suppress(Outcome):
        run = deciding_run(judge.program, judge.latest.instance, judge.bounds, None)
        return run.meets(judge.bounds)
    return False
