"""Auditing an edited textbook hundreds of times, without paying for the imports each time."""

import gc
import importlib
import math
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from attention_claims import reference
from attention_claims.cli import check
from attention_claims.harness.plugin import CHECK_RUN
from attention_claims.harness.running import worker
from attention_claims.harness.running.loading import TEXTBOOK

LIBRARIES = ("attention_claims.harness.plugin.session", "cvxpy", "scipy.optimize", "scipy.special")
MEMORY = 2**33

OPTIONS = "--textbook --claims-profile=quick -x --tb=no --capture=no --assert=plain"
NO_CLOCK = "--claims-timeout=3600"
"""The audit's own limit is by the clock, so on a busy machine it would stop harmless edits."""


@dataclass(frozen=True)
class Audit:
    """How an audit ended, what it printed, and the CPU time that it took."""

    ending: str
    output: str
    seconds: float


def audit(folder, claim, seconds=3600):
    """Run `attention-claims check` for one claim, on the copy of the textbook in `folder`/textbook.

    It ends as "passed", "violated", "error", or "too slow" once the copy has used `seconds` of CPU.
    """
    for library in LIBRARIES:
        importlib.import_module(library)
    gc.freeze()  # or each fork would copy every page that the collector visits
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(_audit, folder, claim, seconds).result()


def _audit(folder, claim, seconds):
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    subprocess.Popen = partial(_start, subprocess.Popen, folder, seconds)
    with tempfile.NamedTemporaryFile() as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
        status = check.main([*OPTIONS.split(), NO_CLOCK, f"--claims-id={claim}", "-p", __name__])
        sys.stdout.flush()
        output = Path(log.name).read_text()
    if signal.strsignal(signal.SIGXCPU) in output:
        ending = "too slow"
    elif status == pytest.ExitCode.USAGE_ERROR and TEXTBOOK in output:
        ending = "error"  # the copy could not be loaded
    elif status == pytest.ExitCode.OK:
        ending = "passed"
    else:
        assert _failures, f"the audit failed, but no check did:\n{output}"
        ending = _failures[0]
    return Audit(ending, output, sum(os.times()[:4]))


def _start(popen, folder, seconds, command, **options):
    """Start a command. The audit's worker is forked, and does its work where it would exec."""
    if worker.__name__ in command:
        words = command[command.index(worker.__name__) + 1 :]
        options["preexec_fn"] = partial(_work, folder, seconds, words)
    return popen(command, **options)


def _work(folder, seconds, words):
    """Only the worker imports the copy, so only a check of an implementation can notice an edit."""
    try:
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # as exec would, which `Popen` waits for
        gc.enable()
        for limit, most in {"CPU": math.ceil(seconds), "AS": MEMORY, "CORE": 0}.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{limit}"), (most, most + 1))
        reference.__path__.insert(0, str(folder))
        sys.dont_write_bytecode = True  # a cache cannot tell two edits of one size in one second
        for name in [name for name in sys.modules if name.startswith(TEXTBOOK)]:
            del sys.modules[name]
        worker.main(*words)
    finally:
        os._exit(1)


# This module is also a plugin of each audit.

_failures = []


def pytest_collection_modifyitems(items):
    """A check of the mathematics alone never calls the worker, and would only cost time."""
    items[:] = [item for item in items if item.stash[CHECK_RUN].check.function]


def pytest_exception_interact(node):
    _failures.append(str(node.stash[CHECK_RUN].outcome.verdict))
