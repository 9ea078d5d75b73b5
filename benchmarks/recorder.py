"""Choosing the cases, keeping each as it ends, and the summary of the run."""

import os
import platform
import re
import shlex
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

from attention_claims.reporting.benchmarks import fits, target_rows
from attention_claims.reporting.terminal import table_lines
from attention_claims.results.environment import machine, versions
from attention_claims.results.files import ResultsError, read_record, write_record
from attention_claims.results.measurements import Benchmarks, Case

BLAS_SETTINGS = ("OPENBLAS_CORETYPE", "OPENBLAS_NUM_THREADS")


def processor() -> str:
    with suppress(OSError, TypeError):
        return re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    return platform.machine()


def case_id(nodeid: str) -> str:
    return nodeid.partition("::test_")[2]


class Recorder:
    def __init__(self, config, spec, loaded):
        self.config, self.spec, self.loaded = config, spec, loaded
        self.seed = config.option.claims_seed or 0
        self.full_size = config.getoption("full_size", False)
        record = config.getoption("record", None)
        self.path = Path(record) if record else None
        self.cases, self.planned, self.current = {}, [], None
        if self.path and not self.path.parent.is_dir():
            raise pytest.UsageError(f"--record: there is no folder {self.path.parent}")
        if config.getoption("resume", False):
            self.cases = self._finished_earlier()
        self.resumed = bool(self.cases)

    def _finished_earlier(self):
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
        return {case.id: case for case in earlier.cases if case.outcome != "failed"}

    def say(self, line):
        """Show progress, although pytest captures the output."""
        plugins = self.config.pluginmanager
        with plugins.get_plugin("capturemanager").global_and_fixture_disabled():
            plugins.get_plugin("terminalreporter").write_line(line)

    def pytest_report_header(self):
        return f"attention-claims: timing {self.spec} ({self.loaded.path}), seed {self.seed}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items):
        ours = [item for item in items if "bench" in item.fixturenames]
        wanted = [i for i in ours if self.full_size or not i.get_closest_marker("full_size")]
        self.planned = [case_id(item.nodeid) for item in wanted]
        left_out = [i for i in ours if i not in wanted or case_id(i.nodeid) in self.cases]
        self.config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and self.current is not None:
            name = case_id(report.nodeid)
            case = {"id": name, "outcome": report.outcome, **self.current}
            self.cases[name] = msgspec.convert(case, Case)
            self.current = None
            if self.path:
                write_record(self.path, self.results())

    def results(self):
        threads = [f"{name}={os.environ[name]}" for name in BLAS_SETTINGS if name in os.environ]
        words = [*threads, "pytest", "benchmarks", *["--full-size"] * self.full_size]
        return Benchmarks(
            implementation=self.spec,
            seed=self.seed,
            command=shlex.join(words),
            resumed=self.resumed,
            timed=not self.config.option.benchmark_disable,
            incomplete=not set(self.planned) <= set(self.cases),
            versions=versions(),
            machine=machine(),
            processor=processor(),
            cases=[self.cases[name] for name in self.planned if name in self.cases],
        )

    def pytest_terminal_summary(self, terminalreporter):
        results = self.results()
        for title, rows in (("exponents", fits(results)), ("targets", target_rows(results))):
            if rows and results.timed:
                terminalreporter.section(title)
                for line in table_lines(list(rows[0]), [list(row.values()) for row in rows]):
                    terminalreporter.write_line(line)
