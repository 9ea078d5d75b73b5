"""Choosing the cases, keeping each as it ends, and the summary of the run."""

import os
import shlex
from pathlib import Path
from typing import Any

import msgspec
import pytest

from attention_claims.benchmarks.own_claims import OwnSweep
from attention_claims.benchmarks.predictions import Scaling
from attention_claims.harness.running.inputs import implementation_files
from attention_claims.harness.running.loading import REFERENCE, Loaded
from attention_claims.reporting.benchmarks import fit_rows, target_rows
from attention_claims.reporting.terminal import table_lines
from attention_claims.results.cost_gate import plainly_slower, read_cost_baseline
from attention_claims.results.environment import machine, versions
from attention_claims.results.files import ResultsError, read_record, write_record
from attention_claims.results.measurements import UNKNOWN_PROCESSOR, Benchmarks, Case
from attention_claims.results.output import require_writable
from attention_claims.results.text import plain

BLAS_SETTINGS = ("OPENBLAS_CORETYPE", "OPENBLAS_NUM_THREADS")
MAX_REASON = 300


def processor(config: pytest.Config) -> str:
    """A virtual machine may give one name to several generations, so the numbers go with it."""
    cpu = config.hook.pytest_benchmark_generate_machine_info(config=config)["cpu"]
    parts = [cpu.get("brand_raw") or UNKNOWN_PROCESSOR]
    parts += [f"{key} {cpu[key]}" for key in ("family", "model") if key in cpu]
    if kernels := os.environ.get("OPENBLAS_CORETYPE"):
        parts.append(f"as {kernels}")
    return ", ".join(parts)


def case_id(nodeid: str) -> str:
    return nodeid.partition("::test_")[2]


class Recorder:
    def __init__(
        self, config: pytest.Config, spec: str, loaded: Loaded, sweeps: list[Scaling | OwnSweep]
    ) -> None:
        self.config, self.spec, self.loaded, self.sweeps = config, spec, loaded, sweeps
        self.seed: int = config.option.claims_seed or 0
        self.full_size: bool = config.getoption("full_size", False)
        record = config.getoption("record", None)
        self.path = Path(record).absolute() if record else None
        self.planned: list[str] = []
        self.current: dict[str, Any] | None = None
        limit = config.getoption("stop_above", None)
        try:
            require_writable(self.path, inputs=[limit and Path(limit), *implementation_files(spec)])
            self._limit = read_cost_baseline(Path(limit)) if limit else None
        except ValueError as error:
            raise pytest.UsageError(plain(str(error))) from None
        self.cases = self._finished_earlier() if config.getoption("resume", False) else {}
        self.resumed = bool(self.cases)
        self._versions, self._processor = versions(), processor(config)

    @property
    def timed(self) -> bool:
        return bool(self.config.option.benchmark_enable or not self.config.option.benchmark_disable)

    def _finished_earlier(self) -> dict[str, Case]:
        if not self.path:
            raise pytest.UsageError("--resume needs --record FILE")
        if not self.path.exists():
            return {}
        try:
            earlier = read_record(self.path, Benchmarks)
        except ResultsError as error:
            raise pytest.UsageError(str(error)) from None
        if (earlier.implementation, earlier.seed) != (self.spec, self.seed):
            raise pytest.UsageError(f"{self.path} is from another implementation or seed")
        if self.timed and not earlier.timed:
            raise pytest.UsageError(f"{self.path} is from an untimed run, so it cannot be resumed")
        # A sweep of release 0.1 timed the oracle too, and one fit cannot mix the two kinds.
        kept = (case for case in earlier.cases if case.own_seconds or not case.sweep)
        return {case.id: case for case in kept if case.outcome != "failed"}

    def say(self, line: str) -> None:
        """Show progress, although pytest captures the output."""
        plugins: Any = self.config.pluginmanager
        with plugins.get_plugin("capturemanager").global_and_fixture_disabled():
            plugins.get_plugin("terminalreporter").write_line(line)

    def pytest_report_header(self) -> str:
        return plain(f"attention-claims: timing {self.spec} ({self.loaded.path}), seed {self.seed}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        ours = [item for item in items if "bench" in getattr(item, "fixturenames", ())]
        wanted = list(filter(self._is_wanted, ours))
        self.planned = [case_id(item.nodeid) for item in wanted]
        left_out = [i for i in ours if i not in wanted or case_id(i.nodeid) in self.cases]
        self.config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]

    def _is_wanted(self, item: pytest.Item) -> bool:
        if item.get_closest_marker("full_size") and not self.full_size:
            return False
        only = self.config.getoption("only", None)
        sweep = item.callspec.params.get("sweep") if hasattr(item, "callspec") else None
        if not isinstance(sweep, Scaling | OwnSweep):
            return sweep is None and not only  # pytest puts a placeholder in an empty list of cases
        if sweep.baseline and (only or self.spec != REFERENCE):
            return False
        return sweep.applies_to(self.loaded) and (not only or sweep.function in only)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and self.current is not None:
            name = case_id(report.nodeid)
            case = {"id": name, "outcome": report.outcome, **self.current}
            if crash := getattr(report.longrepr, "reprcrash", None):
                case["reason"] = plain(crash.message.removeprefix("Failed: "))[:MAX_REASON]
            self.cases[name] = msgspec.convert(case, Case)
            self.current = None
            if self.path:
                write_record(self.path, self.results())

    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        if self._limit and plainly_slower(self._limit, self.results()):
            item.session.shouldfail = "far slower than the file, so the rest is not measured"

    def results(self) -> Benchmarks:
        return Benchmarks(
            implementation=self.spec,
            borrowed=self.loaded.borrowed,
            seed=self.seed,
            command=self._command(),
            resumed=self.resumed,
            timed=self.timed,
            incomplete=not set(self.planned) <= set(self.cases),
            one_thread=os.environ.get("OPENBLAS_NUM_THREADS") == "1",
            versions=self._versions,
            machine=machine(),
            processor=self._processor,
            cases=[self.cases[name] for name in self.planned if name in self.cases],
        )

    def _command(self) -> str:
        """With paths from the project's root, so that it says nothing of the machine."""
        config = self.config
        here, root = config.invocation_params.dir, config.rootpath
        threads = [f"{name}={os.environ[name]}" for name in BLAS_SETTINGS if name in os.environ]
        paths = [os.path.relpath(here / path, root) for path in config.args]
        ignored = [
            f"--ignore={os.path.relpath(here / p, root)}" for p in config.option.ignore or ()
        ]
        only = [f"--only={name}" for name in config.getoption("only", None) or ()]
        return shlex.join(
            [*threads, "pytest", *paths, *ignored, *only, *["--full-size"] * self.full_size]
        )

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        results = self.results()
        exponents = "exponents: fit ± 95% interval (predicted)"
        for title, rows in ((exponents, fit_rows(results)), ("targets", target_rows(results))):
            if rows and results.timed:
                terminalreporter.section(title)
                for line in table_lines(list(rows[0]), [list(row.values()) for row in rows]):
                    terminalreporter.write_line(line)
        timed = {sweep.function for sweep in self.sweeps if sweep.applies_to(self.loaded)}
        if coarse := sorted(
            ({s.function for s in self.sweeps} & set(self.loaded.functions)) - timed
        ):
            terminalreporter.write_line(f"Not timed, for want of precision: {', '.join(coarse)}.")
        if results.timed and results.cases and not self.full_size:
            terminalreporter.write_line(
                "At these sizes fixed costs flatten the fits: see --full-size."
            )
