"""The report of a failed check: the value, the requirement, the instance and a line to paste."""

import os
import shlex
from pathlib import Path

import pytest

from attention_claims.harness.describe import describe, show
from attention_claims.harness.outcomes import Outcome
from attention_claims.harness.plugin.trial import Trial
from attention_claims.reporting.text import plain

INSTALLED_INI = "installed.ini"
"""The ini file with which `attention-claims check` starts pytest."""


def base_command(config: pytest.Config, claims_folder: Path) -> list[str]:
    """How to start these claims again from the user's folder."""
    if config.inipath and config.inipath.name == INSTALLED_INI:
        return ["attention-claims", "check"]
    return ["pytest", os.path.relpath(claims_folder, config.invocation_params.dir)]


def run_options(config: pytest.Config, settings: set[str]) -> list[str]:
    """The given options that decide what a check does, with only these settings."""
    given, words = vars(config.option), []
    for name in ("impl", "seed", "profile", "timeout"):
        if given[f"claims_{name}"] is not None:
            words.append(f"--claims-{name}={given[f'claims_{name}']}")
    for change in given["claims_set"] or ():
        if change.partition("=")[0].strip() in settings:
            words.append(f"--claims-set={change}")
    return words


def failure_report(item: pytest.Item, trial: Trial, outcome: Outcome, command: list[str]) -> str:
    claim, judge = trial.entry.claim, trial.judge
    sections: list[tuple[str, list[str]]] = [
        ("check", [trial.check.statement]),
        (outcome.verdict.value, outcome.reason.splitlines()),
        ("where", (trial.expect.situation or "").splitlines()),
    ]
    detail = outcome.detail
    if judge and judge.instance:
        sections.append(("instance", describe(judge.instance)))
        if run := judge.latest:
            sections.append(("returned", [] if run.failure else [show(run.result)]))
            detail = detail or (run.failure.detail or run.failure.reason if run.failure else "")
        sections.append(("its output", judge.program.output().splitlines()[-20:]))
    sections.append(("detail", [] if detail == outcome.reason else detail.splitlines()[-40:]))

    words = [*command, f"--claims-id={claim.id}", *run_options(item.config, set(claim.settings))]
    sections.append(("reproduce", [shlex.join([*words, "-k", item.name])]))
    lines = [f"{claim.id}: {trial.name}"]
    for title, body in sections:
        lines += [f"  {'' if k else title:<11}{plain(line)}" for k, line in enumerate(body)]
    return "\n".join(lines)
