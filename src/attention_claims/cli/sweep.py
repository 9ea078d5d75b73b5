"""`attention-claims sweep`: run one claim across the values of one setting."""

import argparse
import io
import sys
import tempfile
from collections.abc import Collection
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from attention_claims.cli import check
from attention_claims.cli.arguments import natural
from attention_claims.cli.progress import ProgressBar
from attention_claims.harness.catalogue import load_catalogue
from attention_claims.harness.claim import Check, Claim
from attention_claims.harness.plugin import CHECK_RUN
from attention_claims.harness.running.inputs import implementation_files
from attention_claims.harness.running.loading import did_you_mean
from attention_claims.reporting.sweeps import sweep_lines
from attention_claims.results.files import read_record, write_atomically, write_record
from attention_claims.results.output import require_writable
from attention_claims.results.records import ClaimResult, Results, Settings
from attention_claims.results.sweeps import ClaimSweep, Point
from attention_claims.results.verdicts import Verdict

MAX_VALUES = 100
PLOT_KINDS = ("png", "svg", "pdf")
PASSED_ON = ("impl", "command", "seed", "profile", "timeout")


def main(words: list[str]) -> int:
    given = _parser().parse_args(words)
    require_writable(given.plot, given.json, inputs=implementation_files(given.impl, given.command))
    _require_drawable(given.plot)
    catalogue = load_catalogue(folders=given.claims_dir)
    claim = catalogue[_known("claim", given.claim, catalogue)].claim
    setting, plan = _plan(claim, given.values, given.set)
    if not any(map(_varies, catalogue[claim.id].checks)):
        raise ValueError(f"no check of {claim.id} takes the `settings` fixture")

    points: list[Point] = []
    with ProgressBar(len(plan), how="", unit=f"values of {setting}") as progress:
        for settings in plan:
            progress(len(points))
            run = _run(given, settings)
            result = _judged(run)
            outside = claim.outside(SimpleNamespace(**settings))
            points.append(Point(value=settings[setting], outside=outside, result=result))
    sweep = ClaimSweep(
        claim=claim.id,
        setting=setting,
        implementation=run.implementation,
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
        "promised. `attention-claims list` shows the claims and their settings.",
    )
    add = parser.add_argument
    add("claim", metavar="CLAIM")
    add("values", metavar="NAME=V1,V2,…")
    add("--impl", "--claims-impl", metavar="IMPL", help="default: the reference")
    add("--command", "--claims-command", metavar="CMD", help="a program, in place of --impl")
    add("--plot", metavar="FILE", type=Path, help=f"draw it, as {', '.join(PLOT_KINDS)}")
    add("--json", metavar="FILE", type=Path, help="write every figure of every run")
    add("--figure", metavar="NAME", help="the figure to show (default: the most telling)")
    add(
        "--set",
        "--claims-set",
        metavar="NAME=VALUE",
        help="fix another setting",
        action="append",
        default=[],
    )
    add(
        "--claims-dir",
        metavar="DIR",
        type=Path,
        help="a folder of your own claims",
        action="append",
        default=[],
    )
    add("--seed", "--claims-seed", metavar="N", type=natural, help="default: 0")
    add("--profile", "--claims-profile", metavar="NAME", help="quick, default or thorough")
    add("--timeout", "--claims-timeout", metavar="SECONDS", help="the limit for one call")
    return parser


def _require_drawable(plot: Path | None) -> None:
    if plot and plot.suffix[1:].lower() not in PLOT_KINDS:
        raise ValueError(f"cannot draw {plot}: its name must end in one of {', '.join(PLOT_KINDS)}")
    if plot and not find_spec("matplotlib"):
        raise ValueError("--plot needs matplotlib: pip install 'attention-claims[report]'")


def _known(kind: str, name: str, valid: Collection[str]) -> str:
    if name not in valid:
        choices = ", ".join(valid) or "none"
        raise ValueError(
            f"unknown {kind} {name!r}{did_you_mean(name, valid)}. Valid {kind}s: {choices}"
        )
    return name


def _plan(claim: Claim, swept: str, fixed: list[str]) -> tuple[str, list[Settings]]:
    """The swept setting, and all the settings of each run. Every one is checked before any runs."""
    name, values = _values(claim, swept)
    base = {key: setting.default for key, setting in claim.settings.items()}
    for key, own in (_values(claim, text) for text in fixed):
        if key == name or len(own) > 1:
            raise ValueError(f"--set takes one value, of a setting other than {name}")
        base[key] = own[0]
    plan = [base | {name: value} for value in values]
    for settings in plan:
        if problem := claim.validate(SimpleNamespace(**settings)):
            raise ValueError(f"{claim.id} cannot run at {name} = {settings[name]:g}: {problem}")
    return name, plan


def _values(claim: Claim, text: str) -> tuple[str, list[int | float]]:
    name, equals, listed = (part.strip() for part in text.partition("="))
    setting = claim.settings[_known("setting", name, claim.settings)]
    if not equals:
        raise ValueError(f"give {name} its values, as in {name}={setting.default:g}")
    if len(words := listed.split(",")) > MAX_VALUES:
        raise ValueError(f"{len(words):,} values were given, and the limit is {MAX_VALUES}")
    values = []
    for word in words:
        try:
            values.append(setting.parse(word))
        except ValueError as error:
            raise ValueError(f"{name} {error}, not {word!r}") from None
    return name, list(dict.fromkeys(values))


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


def _judged(run: Results) -> ClaimResult:
    """In an audit, the figures of the mathematics alone must not pass for the implementation's."""
    (result,) = run.claims
    checks = [one for one in result.checks if one.counts(run.audit)]
    if all(one.verdict == Verdict.NOT_IMPLEMENTED for one in checks):
        cause = checks[0].reason if checks else "has no check with a setting that calls it"
        raise ValueError(f"cannot sweep {run.implementation}: {result.id} {cause}")
    return replace(result, checks=checks)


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
        _known("figure", given.figure, figures)
    if given.plot:
        from attention_claims.reporting.sweep_plot import sweep_plot  # matplotlib is optional

        write_atomically(given.plot, sweep_plot(sweep, name, given.plot.suffix[1:].lower()))
