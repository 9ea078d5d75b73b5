"""The report of a failed check: the value, the requirement, the instance and a line to paste."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from attention_claims.harness.checking.check_run import CheckRun
from attention_claims.harness.checking.judge import Judge, best_run
from attention_claims.harness.failures.describe import describe, show
from attention_claims.harness.failures.diagnose import diagnose
from attention_claims.harness.failures.saved import save_instance
from attention_claims.harness.failures.shrink import shrink
from attention_claims.harness.outcomes import Outcome
from attention_claims.results.text import plain

STATEFUL = "it passes in a fresh process: it keeps state between calls, or ignores its rng"

Section = tuple[str, list[str]]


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
    sections.append(("traceback", [line[:500] for line in outcome.detail.splitlines()[-40:]]))

    alone = [] if failed.diagnosis == STATEFUL else ["-k", test]
    sections.append(("reproduce", [shlex.join(command + alone)]))
    lines = [f"{claim.id}: {failed.name}"]
    for title, body in sections:
        lines += [f"  {'' if k else title:<11}{plain(line)}" for k, line in enumerate(body)]
    return "\n".join(lines)


def _about_the_call(
    failed: CheckRun, judge: Judge, save_to: Path | None, thorough: bool
) -> list[Section]:
    assert judge.instance
    run, program, bounds = judge.latest, judge.program, judge.bounds
    output, smaller = program.output().splitlines()[-20:], []
    if run and bounds:
        failed.diagnosis = None if run.failure else diagnose(run)
        if thorough and _passes_afresh(judge):
            failed.diagnosis = STATEFUL
        elif thorough and (small := shrink(program, run, bounds, judge.tries)) is not run:
            run, smaller = small, ["(made smaller than the one that failed first)"]

    instance = run.instance if run else judge.instance
    sections = [
        ("diagnosis", [failed.diagnosis] if failed.diagnosis else []),
        ("instance", describe(instance) + smaller),
    ]
    if run and not run.failure:
        sections.append(("returned", [show(run.result)]))
    elif run and run.failure and failed.outcome and run.failure.reason != failed.outcome.reason:
        sections.append(("it ended", (run.failure.detail or run.failure.reason).splitlines()[-20:]))
    if save_to:
        name = re.sub(r"[^\w.-]+", "-", f"{failed.claim_id}.{failed.name}").strip("-")
        try:
            save_instance(path := save_to / f"{name}.json", instance, bounds)
            sections.append(("saved", [f"attention_claims.load_instance({str(path)!r})"]))
        except OSError as error:
            sections.append(("not saved", [str(error)]))
    return [*sections, ("its output", output)]


def _passes_afresh(judge: Judge) -> bool:
    assert judge.instance
    judge.program.stop()
    with suppress(Outcome):
        return best_run(judge.program, judge.instance, judge.bounds, judge.tries).meets(
            judge.bounds
        )
    return False
