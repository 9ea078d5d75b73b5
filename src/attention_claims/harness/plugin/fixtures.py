"""The fixtures that checks use. They exist only in a session that runs claims."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from threading import Lock
from types import ModuleType, SimpleNamespace
from typing import Any

import pytest

from attention_claims.harness.checking.check_run import CheckRun
from attention_claims.harness.checking.coq import build
from attention_claims.harness.checking.expect import Expect
from attention_claims.harness.checking.judge import Judge
from attention_claims.harness.checking.prover import ProofsIn, Prover
from attention_claims.harness.checking.search import Search
from attention_claims.harness.instances.draw import Draw, derived_seed
from attention_claims.harness.plugin import CHECK_RUN
from attention_claims.harness.plugin.options import PROFILES
from attention_claims.harness.running.loading import REFERENCE
from attention_claims.harness.theorems.checks import DerivedCheck

__all__ = ["coq", "derived", "draw", "effort", "expect", "impl", "reference", "search", "settings"]

Effort = Callable[[Any, Any, Any], Any]

MISS = 0.05, 2e-3, 1e-9
"""For each profile, the chance of passing a learner that fails one call in four."""


def _run(request: pytest.FixtureRequest) -> CheckRun:
    run: CheckRun = request.node.stash[CHECK_RUN]
    return run


@pytest.fixture
def expect(request: pytest.FixtureRequest) -> Expect:
    """Compares an observed value with a promised one, and records both."""
    return _run(request).expect


@pytest.fixture
def impl(request: pytest.FixtureRequest, effort: Effort) -> Judge:
    """The implementation under test."""
    run = _run(request)
    assert run.check.function
    run.judge = Judge(run.program, run.check.function, run.expect, effort(*MISS))
    return run.judge


@pytest.fixture
def derived(request: pytest.FixtureRequest, effort: Effort) -> DerivedCheck:
    """What runs a `theorem`'s body."""
    if _run(request).check.function:
        request.getfixturevalue("impl")
    return DerivedCheck(_run(request), effort(0.25, 1, 5), effort(*MISS))


@pytest.fixture
def coq(request: pytest.FixtureRequest) -> Prover:
    """The theorems of proofs/, and any beside the claim. Without Coq they are not applicable."""
    run = _run(request)
    run.prover = Prover(run.entry, run.expect, _proofs_in(request.config), run.program.remarks.add)
    return run.prover


@cache
def _proofs_in(config: pytest.Config) -> ProofsIn:
    """A run builds each folder of proofs once, and shows the steps that the cache cannot spare."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    capture = config.pluginmanager.get_plugin("capturemanager")
    one_at_a_time = Lock()

    def show(step: str) -> None:
        if terminal and capture:
            with one_at_a_time, capture.global_and_fixture_disabled():
                terminal.write(f"\n{step} ", flush=True)

    return cache(lambda folder: build(own=folder, progress=show))


@pytest.fixture
def reference() -> ModuleType:
    """The reference package, for what lies outside the contract. An audit skips such a check."""
    return import_module(REFERENCE)


@pytest.fixture
def draw(request: pytest.FixtureRequest) -> Draw:
    """Seeded models and instances."""
    return Draw(*_run(request).key)


@pytest.fixture
def settings(request: pytest.FixtureRequest) -> SimpleNamespace:
    """The claim's settings, as attributes."""
    own = _run(request).settings

    class Watched(SimpleNamespace):
        def __getattribute__(self, name: str) -> Any:
            if name == "__dict__":  # as in vars(settings)
                own.read.update(own)
            return own[name] if name in own else super().__getattribute__(name)

    return Watched(**own)


@pytest.fixture
def effort(request: pytest.FixtureRequest) -> Effort:
    """`effort(quick, default, thorough)` returns the value for the run's profile."""
    index = PROFILES.index(_run(request).selection.profile)
    return lambda quick, default, thorough: (quick, default, thorough)[index]


@pytest.fixture
def search(request: pytest.FixtureRequest, expect: Expect, effort: Effort) -> Search:
    """Runs a Hypothesis search for a counterexample."""
    return Search(expect, derived_seed("search", *_run(request).key), effort(25, 100, 1000))
