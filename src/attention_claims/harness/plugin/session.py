"""The hooks that run the claims: they turn each check into a record, and records into verdicts."""

from collections import Counter
from collections.abc import Generator
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec
import pytest

from attention_claims.harness.catalogue import Entry
from attention_claims.harness.checking.check_run import CheckRun
from attention_claims.harness.checking.conclusion import Ledger
from attention_claims.harness.claim import checks_of
from attention_claims.harness.failures.report import brief_report, diagnosis_of, failure_report
from attention_claims.harness.outcomes import Errored, NotApplicable, Violated
from attention_claims.harness.plugin import CHECK_RUN, UNDERSTOOD, fixtures
from attention_claims.harness.plugin.ending import Ending
from attention_claims.harness.plugin.options import Options, command_for
from attention_claims.harness.plugin.programs import Programs
from attention_claims.harness.running.program import TimedOut
from attention_claims.results.gate import check_changes
from attention_claims.results.records import LOOKS_LIKE_FLOAT32, CheckResult
from attention_claims.results.text import plain
from attention_claims.results.verdicts import FAILING, Evidence

SHRUNK_FAILURES = 2
"""Shrinking takes time, and a claim's later failures mostly have the same cause."""


def activate(config: pytest.Config, package: str) -> None:
    """Run the claims of `package` in this pytest run. Its conftest.py calls this."""
    config.stash[UNDERSTOOD] = True
    if not (config.option.help or config.option.version):
        config.pluginmanager.register(ClaimsSession(config, package), "attention-claims-session")
        config.pluginmanager.register(fixtures, "attention-claims-fixtures")


def _place(run: CheckRun) -> tuple[int, str, bool]:
    """A claim's high-precision checks come last, so that a time-out hides no plain error."""
    return run.entry.claim.position, run.claim_id, run.check.evidence == Evidence.PRECISION


class ClaimsSession:
    """Under xdist each worker has one of these. Records reach the controller on the reports."""

    def __init__(self, config: pytest.Config, package: str) -> None:
        self.config = config
        self.folder = Path(import_module(package).__path__[0])
        self.options = Options.read(config, package)
        self.selection = self.options.selection
        self.programs = Programs(config, self.options.catalogue, self.folder)
        self.ledger = Ledger(self.selection, self.programs.judged)
        self.hung: set[tuple[str, str | None]] = set()
        self.failures: Counter[str] = Counter()
        self.narrow: set[str | None] = set()  # the functions whose results look like float32
        self.was_interrupted = False
        self.ending: Ending | None = None

    def pytest_report_header(self) -> list[str]:
        program, selection = self.programs.judged, self.selection
        name = "the reference" if program.is_reference else program.name
        own = {
            key: program.is_reference and e.claim.reference for key, e in selection.claims.items()
        }
        lines = [
            f"judging {name} ({program.path})",
            *(f"and, for {key}, its own reference ({file})" for key, file in own.items() if file),
            f"seed {selection.seed}, profile {selection.profile}",
        ]
        return [f"attention-claims: {plain(line)}" for line in lines]

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(
        self, collector: pytest.Module, obj: object
    ) -> Generator[None, Any, Any]:
        """Plan every check here, before `-k`, `--lf` or a node id can hide some."""
        items = yield
        if (checks := checks_of(obj)) and (entry := self._entry_in(collector.path)):
            planned = self.ledger.planned[entry.claim.id]
            program, stem = self.programs.of(entry, checks[0]), checks[0].name.partition("[")[0]
            for item in items or ():
                name = stem + item.name.removeprefix(item.originalname)
                check = next((check for check in checks if check.name == name), checks[0])
                item.stash[CHECK_RUN] = CheckRun(entry, check, name, self.selection, program)
                if name not in planned:
                    planned.append(name)
        return items

    def _entry_in(self, file: Path) -> Entry | None:
        return next((e for e in self.options.catalogue.values() if e.file.samefile(file)), None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        """Add the user's own claims, leave out those not selected, and put the rest in order."""
        for entry in self.selection.claims.values():
            if entry.folder and not self.ledger.planned[entry.claim.id]:
                node_id = entry.file.as_posix()  # it may lie outside pytest's root folder
                module = pytest.Module.from_parent(session, path=entry.file, nodeid=node_id)
                module.obj = entry.module
                items += session.genitems(module)

        runs = {item: item.stash[CHECK_RUN] for item in items if CHECK_RUN in item.stash}
        left_out = [item for item in runs if runs[item].claim_id not in self.selection.claims]
        self.config.hook.pytest_deselected(items=left_out)
        kept = [item for item in runs if item not in left_out]
        kept.sort(key=lambda item: _place(runs[item]))
        items[:] = kept + [item for item in items if item not in runs]

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if (run := pyfuncitem.stash.get(CHECK_RUN, None)) is None:
            return None
        called = run.claim_id, run.check.function

        def body() -> None:
            if called in self.hung:
                raise Errored(f"not run: {run.check.function} has already timed out")
            names = pyfuncitem._fixtureinfo.argnames
            pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names})

        run.execute(body)
        if isinstance(outcome := run.outcome, TimedOut):
            self.hung.add(called)
        if outcome and outcome.verdict in FAILING:
            run.diagnosis = diagnosis_of(run)
        baseline, audit = self.options.baseline, not self.programs.judged.is_reference
        changes = check_changes(baseline, run.claim_id, run.result(), audit) if baseline else []
        worse = [f"worse than the baseline: {change}" for change in changes if change.is_worse]
        if outcome and outcome.verdict in FAILING:
            if changes and not worse:
                pytest.xfail(f"{outcome.verdict}, as in the baseline")
            pytest.fail("\n".join([self._report(run, pyfuncitem.name), *worse]), pytrace=False)
        if worse:
            pytest.fail(plain("\n".join(worse)), pytrace=False)
        if outcome:
            pytest.skip(f"{outcome.verdict}: {outcome.reason}")
        return True

    def _report(self, run: CheckRun, test: str) -> str:
        has_shown_float32, function = bool(self.narrow), run.check.function
        if run.diagnosis == LOOKS_LIKE_FLOAT32:
            self.narrow.add(function)
        if has_shown_float32 and function in self.narrow and isinstance(run.outcome, Violated):
            return brief_report(run, self.options.save)
        self.failures[run.claim_id] += 1
        command = command_for(self.config, self.folder, run.entry)
        is_wanted = self.config.option.tbstyle != "no" or self.options.save is not None
        thorough = is_wanted and self.failures[run.claim_id] <= SHRUNK_FAILURES
        return failure_report(run, command, test, save_to=self.options.save, thorough=thorough)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (run := item.stash.get(CHECK_RUN, None)) and (call.when == "call" or call.excinfo):
            if call.excinfo and not run.has_ended:  # ended by pytest: a fixture, a mark, a skip
                skipped = call.excinfo.errisinstance(pytest.skip.Exception)
                run.outcome = (NotApplicable if skipped else Errored)(call.excinfo.exconly())
            result, planned = msgspec.to_builtins(run.result()), self.ledger.planned[run.claim_id]
            report.__dict__["claims_record"] = run.claim_id, planned, result
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if carried := getattr(report, "claims_record", None):
            claim_id, self.ledger.planned[carried[0]], result = carried
            self.ledger.ran[claim_id][result["name"]] = msgspec.convert(result, CheckResult)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest and xdist raise subclasses of their own, for -x among other things.
        self.was_interrupted = excinfo.type is KeyboardInterrupt

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(self.config, "workerinput") or self.config.option.collectonly:
            return
        results = self.ledger.results()
        self.ending = ending = Ending(results, self.options, self.programs.judged.near_misses)
        ending.write_files(results.incomplete and (self.was_interrupted or not results.claims))
        nothing_failed = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
        if ending.failures and session.exitstatus in nothing_failed:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
            self._report_as_a_test(plain("\n".join(ending.failures)))

    def _report_as_a_test(self, message: str) -> None:
        """No check has failed, so the JUnit file would be green without this."""
        location = "claims", None, "the run as a whole"
        for when, outcome in (("call", "failed"), ("teardown", "passed")):
            text = message if outcome == "failed" else None
            report = pytest.TestReport("claims::run", location, {}, outcome, text, when)  # type: ignore[arg-type]
            self.config.hook.pytest_runtest_logreport(report=report)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        yield
        if self.ending and (self.ending.results.claims or self.ending.failures):
            terminalreporter.write_line("")
            terminalreporter.write_sep("=", "claims")
            verbose = self.config.get_verbosity() > 0
            for line in self.ending.lines(verbose, terminalreporter.hasmarkup):
                terminalreporter.write_line(line)
