"""The hooks that run the claims: they turn each check into a record, and records into verdicts."""

import traceback
from collections import Counter, defaultdict
from collections.abc import Generator
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

from attention_claims.harness.catalogue import load_catalogue
from attention_claims.harness.claim import check_of
from attention_claims.harness.outcomes import Errored, NotApplicable, Outcome
from attention_claims.harness.plugin import UNDERSTOOD
from attention_claims.harness.plugin.ending import Ending
from attention_claims.harness.plugin.failure import base_command, failure_report
from attention_claims.harness.plugin.options import Options, start_program
from attention_claims.harness.plugin.results import Record, run_results
from attention_claims.harness.plugin.trial import TRIAL, Trial
from attention_claims.harness.running.program import TimedOut
from attention_claims.results.gate import is_known_failure
from attention_claims.results.text import plain
from attention_claims.results.verdicts import FAILING

SHRUNK_FAILURES = 2
"""Shrinking takes time, and a claim's later failures mostly have the same cause."""


def activate(config: pytest.Config, package: str) -> None:
    """Run the claims of `package` in this session. Its conftest.py calls this."""
    config.stash[UNDERSTOOD] = True
    if not (config.option.help or config.option.version):
        config.pluginmanager.register(ClaimsSession(config, package), "attention-claims-session")


class ClaimsSession:
    """Under xdist each worker has one of these. Records reach the controller on the reports."""

    def __init__(self, config: pytest.Config, package: str) -> None:
        try:
            self.catalogue = load_catalogue(package)
        except ValueError as error:
            raise pytest.UsageError(str(error)) from None
        folder = Path(import_module(package).__path__[0])
        self.config = config
        self.options = Options.read(config, self.catalogue)
        self.program = start_program(config, folder)
        self.command = base_command(config, folder)
        self.plans: defaultdict[str, list[str]] = defaultdict(list)
        self.records: defaultdict[str, dict[str, Record]] = defaultdict(dict)
        self.hung: set[tuple[str, str | None]] = set()
        self.failures: Counter[str] = Counter()
        self.ending: Ending | None = None

    def pytest_report_header(self) -> list[str]:
        program, options = self.program, self.options
        name = "the reference" if program.is_reference else program.name
        lines = [
            f"judging {name} ({program.path})",
            f"seed {options.seed}, profile {options.profile}",
        ]
        return [f"attention-claims: {plain(line)}" for line in lines]

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self, obj: object) -> Generator[None, Any, Any]:
        """Plan every check here, before `-k`, `--lf` or a node id can hide some."""
        items = yield
        if check := check_of(obj):
            for item in items or ():
                entry = self.catalogue[item.module.CLAIM.id]
                name = check.name + item.name.removeprefix(item.originalname)
                item.stash[TRIAL] = Trial(entry, check, name, self.options, self.program)
                if name not in self.plans[entry.claim.id]:
                    self.plans[entry.claim.id].append(name)
        return items

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        def selected(item: pytest.Item) -> bool:
            return (
                TRIAL not in item.stash or item.stash[TRIAL].entry.claim.id in self.options.claims
            )

        self.config.hook.pytest_deselected(items=[item for item in items if not selected(item)])
        items[:] = filter(selected, items)
        items.sort(key=lambda i: i.stash[TRIAL].entry.claim.position if TRIAL in i.stash else 10**6)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if TRIAL not in pyfuncitem.stash:
            return None
        trial = pyfuncitem.stash[TRIAL]
        claim = trial.entry.claim.id
        self.program.remarks.clear()
        trial.outcome = outcome = self._run(pyfuncitem, trial)
        trial.remarks = sorted(self.program.remarks)
        if outcome and outcome.verdict in FAILING:
            if is_known_failure(self.options.baseline, claim, trial.name, outcome.verdict):
                pytest.xfail(f"{outcome.verdict}, as in the baseline")
            self.failures[claim] += 1
            thorough = self.failures[claim] <= SHRUNK_FAILURES
            pytest.fail(failure_report(pyfuncitem, trial, self.command, thorough), pytrace=False)
        if outcome:
            pytest.skip(f"{outcome.verdict}: {outcome.reason}")
        return True

    def _run(self, item: pytest.Function, trial: Trial) -> Outcome | None:
        subject = trial.entry.claim.id, trial.check.function
        try:
            trial.require_applicable()
            if subject in self.hung:
                return Errored(f"not run: {trial.check.function} has already timed out")
            item.obj(**{name: item.funcargs[name] for name in item._fixtureinfo.argnames})
            trial.require_substance()
        except Outcome as outcome:
            if isinstance(outcome, TimedOut):
                self.hung.add(subject)
            return outcome
        except Exception as error:
            return Errored(f"the check itself failed: {error!r}", traceback.format_exc())
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if TRIAL in item.stash and (call.when == "call" or call.excinfo):
            trial = item.stash[TRIAL]
            if call.excinfo and not trial.outcome:  # ended by pytest: a fixture, a mark, a skip
                kind = (
                    NotApplicable if call.excinfo.errisinstance(pytest.skip.Exception) else Errored
                )
                trial.outcome = kind(call.excinfo.exconly())
            claim = trial.entry.claim.id
            report.__dict__["claims_record"] = claim, self.plans[claim], trial.record()
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if carried := getattr(report, "claims_record", None):
            claim, self.plans[carried[0]], record = carried
            self.records[claim][record["name"]] = record

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(self.config, "workerinput") or self.config.option.collectonly:
            return
        results = run_results(self.options, self.program, self.records, self.plans)
        self.ending = Ending.of(results, self.options, list(self.catalogue))
        if self.ending.fails and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        yield
        if self.ending and (self.ending.results["claims"] or self.ending.fails):
            terminalreporter.write_line("")
            terminalreporter.write_sep("=", "claims")
            for line, style in self.ending.lines(verbose=self.config.get_verbosity() > 0):
                terminalreporter.write_line(plain(line), **style)
            for line in self.program.near_misses:
                terminalreporter.write_line(plain(line), yellow=True)
