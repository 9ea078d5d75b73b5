"""The benchmarks' options and fixtures, as a pytest plugin."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from attention_claims.benchmarks.bench import Bench
from attention_claims.benchmarks.calibration import settle_allocator
from attention_claims.benchmarks.own_claims import OwnSweep, own_sweeps
from attention_claims.benchmarks.predictions import SWEEPS, Scaling
from attention_claims.benchmarks.recorder import Recorder
from attention_claims.benchmarks.time_limit import TimeLimit
from attention_claims.contract.functions import FUNCTIONS
from attention_claims.harness.catalogue import functions_of, load_catalogue
from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.plugin import UNDERSTOOD
from attention_claims.harness.plugin.options import usage_errors
from attention_claims.harness.plugin.programs import Programs
from attention_claims.harness.running.loading import (
    REFERENCE,
    Loaded,
    LoadError,
    did_you_mean,
    load,
)
from attention_claims.results.text import plain

RECORDER = pytest.StashKey[Recorder]()
PROGRAMS = pytest.StashKey[Programs]()
TIME_LIMIT = pytest.StashKey[TimeLimit]()

SECONDS, FULL_SIZE_SECONDS, MAX_SECONDS = 120, 3600, 1e6


def pytest_addoption(parser: pytest.Parser) -> None:
    option = parser.getgroup("attention-claims benchmarks").addoption
    option("--full-size", action="store_true", help="add larger sizes, the targets and the studies")
    option("--record", metavar="FILE", help="write each case to FILE as it ends, for `make report`")
    option("--resume", action="store_true", help="skip the cases that --record's FILE already has")
    option("--stop-above", metavar="FILE", help="stop at a call that is far slower than in FILE")
    option("--only", metavar="FUNCTION", action="append", help="only its sweeps; repeatable")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "full_size: runs only with --full-size")
    config.stash[UNDERSTOOD] = True
    if config.option.claims_command:
        raise pytest.UsageError("the benchmarks run Python implementations only: use --claims-impl")
    if config.getoption("dist", "no") != "no" and (
        config.getoption("record", None) or not config.getoption("benchmark_disable")
    ):
        raise pytest.UsageError(
            "under xdist, pytest-benchmark times nothing and the cases disturb each other: "
            "leave out -n, or pass --benchmark-disable without --record"
        )
    config.stash[TIME_LIMIT] = limit = TimeLimit(_seconds(config), os.dup(2))
    config.add_cleanup(lambda: os.close(limit.stderr))
    spec, folders = config.option.claims_impl or REFERENCE, config.option.claims_dir
    with usage_errors():
        catalogue = load_catalogue(folders=map(Path, folders)) if folders else {}
        names = list(functions_of(catalogue.values()))
    own = own_sweeps(catalogue.values())
    loaded = _load(spec, names, limit)
    for sweep in own if spec == REFERENCE else ():
        if file := sweep.entry.own_reference(sweep.function):
            functions = _load(file, [sweep.function], limit).functions
            loaded = replace(loaded, functions={**loaded.functions, **functions})
    sweeps: list[Scaling | OwnSweep] = [*SWEEPS, *own]
    _require_sweeps(spec, loaded, sweeps, config.getoption("only", None) or [])
    for entry in catalogue.values():
        if untimed := set(entry.functions) - {*FUNCTIONS, *(sweep.function for sweep in own)}:
            told = "no check of it reads a whole-number setting, without parametrize"
            print(plain(f"Not timed: {', '.join(sorted(untimed))}, since {told}."))
    if own:
        config.stash[PROGRAMS] = Programs(config, catalogue, claims=None)
    settle_allocator()
    config.stash[RECORDER] = recorder = Recorder(config, spec, loaded, sweeps)
    config.pluginmanager.register(recorder)


def _load(spec: str, names: list[str], limit: TimeLimit) -> Loaded:
    try:
        with limit("the import"):
            return load(spec, names)
    except LoadError as error:
        raise pytest.UsageError(plain(f"cannot load {spec}: {error}")) from None
    except (Exception, SystemExit, pytest.fail.Exception) as error:
        cause = f"{type(error).__name__}: {error}"
        raise pytest.UsageError(plain(f"cannot load {spec}: {cause}")) from None


def _require_sweeps(
    spec: str, loaded: Loaded, sweeps: list[Scaling | OwnSweep], wanted: list[str]
) -> None:
    offered = dict.fromkeys(sweep.function for sweep in sweeps if sweep.applies_to(loaded))
    if not loaded.functions:
        raise pytest.UsageError(f"{spec} has none of the contract's functions")
    if not offered:
        raise pytest.UsageError(
            f"{spec} has no function that is timed: only the learners and min_nuclear_norm are, "
            "not those declared FLOAT32, and paper B's only if they declare ARBITRARY_PRECISION"
        )
    for name in wanted:
        if name not in offered:
            raise pytest.UsageError(
                f"{spec} has no sweep of {name!r}{did_you_mean(name, offered)}. "
                f"Valid functions: {', '.join(offered)}"
            )


def _seconds(config: pytest.Config) -> float:
    given: float | None = config.option.claims_timeout
    if given is None:
        return FULL_SIZE_SECONDS if config.getoption("full_size", False) else SECONDS
    if not 0 < given <= MAX_SECONDS:
        raise pytest.UsageError(f"--claims-timeout must be above 0 and at most {MAX_SECONDS:,.0f}")
    return given


@pytest.fixture
def draw(request: pytest.FixtureRequest) -> Draw:
    return Draw(request.config.stash[RECORDER].seed, request.node.name)


@pytest.fixture
def bench(request: pytest.FixtureRequest, benchmark: object) -> Bench:
    recorder, limit = request.config.stash[RECORDER], request.config.stash[TIME_LIMIT]
    is_long = request.node.get_closest_marker("full_size") is not None
    is_reference = recorder.spec == REFERENCE
    bench = Bench(benchmark, recorder.loaded, is_reference, recorder.say, limit, is_long)
    recorder.current = bench.record
    return bench
