"""The benchmarks' options and fixtures, as a pytest plugin."""

import os

import pytest

from attention_claims.benchmarks.bench import Bench
from attention_claims.benchmarks.calibration import settle_allocator
from attention_claims.benchmarks.predictions import SWEEPS
from attention_claims.benchmarks.recorder import Recorder
from attention_claims.benchmarks.time_limit import TimeLimit
from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.plugin import UNDERSTOOD
from attention_claims.harness.running.loading import (
    REFERENCE,
    Loaded,
    LoadError,
    did_you_mean,
    load,
)
from attention_claims.results.text import plain

RECORDER = pytest.StashKey[Recorder]()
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
    spec = config.option.claims_impl or REFERENCE
    try:
        with limit("the import"):
            loaded = load(spec)
    except LoadError as error:
        raise pytest.UsageError(plain(f"cannot load {spec}: {error}")) from None
    except (Exception, SystemExit, pytest.fail.Exception) as error:
        cause = f"{type(error).__name__}: {error}"
        raise pytest.UsageError(plain(f"cannot load {spec}: {cause}")) from None
    _require_sweeps(spec, loaded, config.getoption("only", None) or [])
    settle_allocator()
    config.stash[RECORDER] = recorder = Recorder(config, spec, loaded)
    config.pluginmanager.register(recorder)


def _require_sweeps(spec: str, loaded: Loaded, wanted: list[str]) -> None:
    offered = dict.fromkeys(sweep.function for sweep in SWEEPS if sweep.applies_to(loaded))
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
