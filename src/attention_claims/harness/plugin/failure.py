"""The report of a failed check: the value, the requirement, the instance and a line to paste."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

import pytest

from attention_claims.harness.checking.judge import Judge, best_run
from attention_claims.harness.failures.describe import describe, show
from attention_claims.harness.failures.diagnose import diagnose
from attention_claims.harness.failures.saved import save_instance
from attention_claims.harness.failures.shrink import shrink
from attention_claims.harness.outcomes import Outcome
from attention_claims.harness.plugin.trial import Trial
from attention_claims.results.text import plain

INSTALLED_INI = "installed.ini"
"""The ini file with which `attention-claims check` starts pytest."""


STATEFUL = "it passes in a fresh process: it keeps state between calls, or ignores its rng"

Section = tuple[str, list[str]]


def base_command(config: pytest.Config, claims_folder: Path) -> list[str]:
    """How to start these claims again from the user's folder."""
    if config.inipath and config.inipath.name == INSTALLED_INI:
        return ["attention-claims", "check"]
    return ["pytest", os.path.relpath(claims_folder, config.invocation_params.dir)]


def run_options(config: pytest.Config, settings: set[str]) -> list[str]:
    """The given options that decide what a check does, with only these settings."""
    given, words = vars(config.option), []
    for name in ("impl", "command", "seed", "profile", "timeout"):
        if given[f"claims_{name}"] is not None:
            words.append(f"--claims-{name}={given[f'claims_{name}']}")
    for change in given["claims_set"] or ():
        if change.partition("=")[0].strip() in settings:
            words.append(f"--claims-set={change}")
    return words


def failure_report(item: pytest.Item, trial: Trial, command: list[str], thorough: bool) -> str:
    """With `thorough`, call the implementation again to find a smaller failing instance."""
    claim, outcome = trial.entry.claim, trial.outcome
    assert outcome
    sections: list[Section] = [
        ("check", [trial.check.statement]),
        (outcome.verdict.value, [line[:500] for line in outcome.reason.splitlines()[:10]]),
        ("where", (trial.expect.situation or "").splitlines()),
    ]
    if trial.judge and trial.judge.instance:
        sections += _about_the_call(trial, trial.judge, thorough)
    sections.append(("traceback", [line[:500] for line in outcome.detail.splitlines()[-40:]]))

    words = [*command, f"--claims-id={claim.id}", *run_options(item.config, set(claim.settings))]
    alone = [] if trial.diagnosis == STATEFUL else ["-k", item.name]
    sections.append(("reproduce", [shlex.join(words + alone)]))
    lines = [f"{claim.id}: {trial.name}"]
    for title, body in sections:
        lines += [f"  {'' if k else title:<11}{plain(line)}" for k, line in enumerate(body)]
    return "\n".join(lines)


def _about_the_call(trial: Trial, judge: Judge, thorough: bool) -> list[Section]:
    assert judge.instance
    run, program, bounds = judge.latest, judge.program, judge.bounds
    output, smaller = program.output().splitlines()[-20:], []
    if run and bounds:
        trial.diagnosis = None if run.failure else diagnose(run)
        if thorough and _passes_afresh(judge):
            trial.diagnosis = STATEFUL
        elif thorough and (small := shrink(program, run, bounds, judge.tries)) is not run:
            run, smaller = small, ["(made smaller than the one that failed first)"]

    instance = run.instance if run else judge.instance
    sections = [
        ("diagnosis", [trial.diagnosis] if trial.diagnosis else []),
        ("instance", describe(instance) + smaller),
    ]
    if run and not run.failure:
        sections.append(("returned", [show(run.result)]))
    elif run and run.failure and trial.outcome and run.failure.reason != trial.outcome.reason:
        sections.append(("it ended", (run.failure.detail or run.failure.reason).splitlines()[-20:]))
    if folder := trial.options.save:
        name = re.sub(r"[^\w.-]+", "-", f"{trial.entry.claim.id}.{trial.name}").strip("-")
        try:
            save_instance(path := folder / f"{name}.json", instance, bounds)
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
