"""The benchmarks' options and fixtures."""

import pytest

from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.plugin import UNDERSTOOD
from attention_claims.harness.running.loading import REFERENCE, LoadError, load

from .bench import Bench
from .recorder import Recorder

RECORDER = pytest.StashKey[Recorder]()


def pytest_addoption(parser):
    option = parser.getgroup("attention-claims benchmarks").addoption
    option("--full-size", action="store_true", help="also run the targets and the studies")
    option("--record", metavar="FILE", help="write each case to FILE as it ends, for `make report`")
    option("--resume", action="store_true", help="skip the cases that --record's FILE already has")


def pytest_configure(config):
    config.addinivalue_line("markers", "full_size: runs only with --full-size")
    config.stash[UNDERSTOOD] = True
    if config.option.claims_command:
        raise pytest.UsageError("the benchmarks run Python implementations only: use --claims-impl")
    spec = config.option.claims_impl or REFERENCE
    try:
        loaded = load(spec)
    except (LoadError, ImportError, SyntaxError) as error:
        raise pytest.UsageError(f"cannot load {spec}: {error}") from None
    if not loaded.functions:
        raise pytest.UsageError(f"{spec} has none of the contract's functions")
    config.stash[RECORDER] = recorder = Recorder(config, spec, loaded)
    config.pluginmanager.register(recorder)


@pytest.fixture
def draw(request):
    return Draw(request.config.stash[RECORDER].seed, request.node.name)


@pytest.fixture
def bench(request, benchmark):
    recorder = request.config.stash[RECORDER]
    bench = Bench(benchmark, recorder.loaded, recorder.spec == REFERENCE, recorder.say)
    bench.shows_progress = request.node.get_closest_marker("full_size") is not None
    recorder.current = bench.record
    return bench
