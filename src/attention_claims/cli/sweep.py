"""`attention-claims sweep`: run one claim across the values of one setting."""

import argparse
import io
import sys
import tempfile
from contextlib import redirect_stdout
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from attention_claims.cli import check
from attention_claims.cli.arguments import (
    add_claim_options,
    claim_named,
    inputs_of,
    known,
    natural,
    setting_values,
)
from attention_claims.cli.progress import ProgressBar
from attention_claims.harness.catalogue import load_catalogue
from attention_claims.harness.claim import Check, Claim
from attention_claims.harness.plugin import CHECK_RUN
from attention_claims.harness.running.loading import TEXTBOOK
from attention_claims.reporting.sweeps import sweep_lines
from attention_claims.results.files import read_record, write_atomically, write_record
from attention_claims.results.output import require_writable
from attention_claims.results.records import ClaimResult, Results, Settings
from attention_claims.results.sweeps import ClaimSweep, Point
from attention_claims.results.verdicts import Verdict

PLOT_KINDS = ("png", "svg", "pdf")
PASSED_ON = ("impl", "command", "seed", "profile", "timeout")


def main(words: list[str]) -> int:
    given = _parser().parse_args(words)
    catalogue = load_catalogue(folders=given.claims_dir)
    require_writable(given.plot, given.json, inputs=inputs_of(given, catalogue))
    _require_drawable(given.plot)
    entry = claim_named(given.claim, catalogue)
    given.claim = entry.claim.id
    claim = entry.claim
    setting, plan = _plan(claim, given.values, given.set)
    if not any(map(_varies, entry.checks)):
        raise ValueError(f"no check of {claim.id} takes the `settings` fixture")
    outside = [entry.outside(settings) for settings in plan]
    # Outside the hypotheses the reference refuses, where the reader wants to see the error.
    is_unnamed = given.impl is None and given.command is None
    if is_unnamed and any(outside) and {*entry.functions} & {*import_module(TEXTBOOK).__all__}:
        given.impl = TEXTBOOK

    points: list[Point] = []
    with ProgressBar(len(plan), how="", unit=f"values of {setting}") as progress:
        for settings, why in zip(plan, outside, strict=True):
            progress(len(points))
            run = _run(given, settings)
            points.append(Point(value=settings[setting], outside=why, result=_judged(run, setting)))
    sweep = ClaimSweep(
        claim=claim.id,
        setting=setting,
        implementation=points[0].result.reference or run.implementation,
        seed=run.seed,
        profile=run.profile,
        rows=points,
    )
    _present(sweep, given)
    return int(any(point.fails for point in points))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="attention-claims sweep",
        description="Run one claim across the values of one setting, and show observed against "
        "promised. If a value is outside the hypotheses, the default is --textbook, which never "
        "refuses. `attention-claims list` shows the claims and their settings.",
    )
    add_claim_options(parser, set_help="fix another setting")
    add = parser.add_argument
    add("values", metavar="NAME=V1,V2,…")
    add("--plot", metavar="FILE", type=Path, help=f"draw it, as {', '.join(PLOT_KINDS)}")
    add("--json", metavar="FILE", type=Path, help="write every figure of every run")
    add("--figure", metavar="NAME", help="the figure to show (default: the most telling)")
    add("--seed", "--claims-seed", metavar="N", type=natural, help="default: 0")
    add("--profile", "--claims-profile", metavar="NAME", help="quick, default or thorough")
    add("--timeout", "--claims-timeout", metavar="SECONDS", help="the limit for one call")
    return parser


def _require_drawable(plot: Path | None) -> None:
    if plot and plot.suffix[1:].lower() not in PLOT_KINDS:
        raise ValueError(f"cannot draw {plot}: its name must end in one of {', '.join(PLOT_KINDS)}")
    if plot and not find_spec("matplotlib"):
        raise ValueError("--plot needs matplotlib: pip install 'attention-claims[report]'")


def _plan(claim: Claim, swept: str, fixed: list[str]) -> tuple[str, list[Settings]]:
    """The swept setting, and all the settings of each run. Every one is checked before any runs."""
    name, values = setting_values(claim, swept)
    base = {key: setting.default for key, setting in claim.settings.items()}
    for key, own in (setting_values(claim, text) for text in fixed):
        if key == name or len(own) > 1:
            raise ValueError(f"--set takes one value, of a setting other than {name}")
        base[key] = own[0]
    plan = [base | {name: value} for value in values]
    for settings in plan:
        if problem := claim.validate(SimpleNamespace(**settings)):
            raise ValueError(f"{claim.id} cannot run at {name} = {settings[name]:g}: {problem}")
    return name, plan


def _run(given: argparse.Namespace, settings: Settings) -> Results:
    options = {name: value for name in PASSED_ON if (value := vars(given)[name]) is not None}
    words = [f"--claims-id={given.claim}", *(f"--claims-{k}={v}" for k, v in options.items())]
    words += [f"--claims-set={name}={value!r}" for name, value in settings.items()]
    words += [f"--claims-dir={folder}" for folder in given.claims_dir]
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()) as output:
        path = Path(scratch, "results.json")
        # -s leaves stderr to the progress bar.
        status = check.main([*words, f"--claims-json={path}", "-s", "-p", __name__])
        if status == pytest.ExitCode.USAGE_ERROR:
            raise SystemExit(2)  # pytest has said why
        if status == pytest.ExitCode.INTERRUPTED and "KeyboardInterrupt" in output.getvalue():
            raise KeyboardInterrupt
        if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            raise ValueError(f"the claim did not run: {output.getvalue()[-500:]}")
        return read_record(path, Results)


def _judged(run: Results, setting: str) -> ClaimResult:
    """In an audit, the figures of the mathematics alone must not pass for the implementation's."""
    (result,) = run.claims
    checks = [one for one in result.checks if one.counts(run.audit)]
    if all(one.verdict == Verdict.NOT_IMPLEMENTED for one in checks):
        cause = checks[0].reason if checks else "has no check with a setting that calls it"
        raise ValueError(f"cannot sweep {run.implementation}: {result.id} {cause}")
    # A figure belongs to the settings that its check read.
    moved = [one for one in checks if setting in one.settings or not one.observations]
    if not moved:
        raise ValueError(f"no check of {result.id} reads {setting}, for {run.implementation}")
    return replace(result, checks=moved)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """This module is a plugin of each run. The other checks would give the same at every value."""
    items[:] = [item for item in items if _varies(item.stash[CHECK_RUN].check)]


def _varies(one: Check) -> bool:
    """Coq's checks read a setting only to compare formulas, and observe no learner."""
    return one.uses_settings and not one.uses_coq


def _present(sweep: ClaimSweep, given: argparse.Namespace) -> None:
    """A mistaken --figure shows only now, so the rest is shown and saved before it is refused."""
    figures = sweep.figures()
    name = given.figure if given.figure in figures else next(iter(figures), None)
    print("\n".join(sweep_lines(sweep, name, sys.stdout.isatty())))
    if given.json:
        write_record(given.json, sweep)
    if given.figure is not None:
        known("figure", given.figure, figures)
    if given.plot:
        from attention_claims.reporting.sweep_plot import sweep_plot  # matplotlib is optional

        write_atomically(given.plot, sweep_plot(sweep, name, given.plot.suffix[1:].lower()))
