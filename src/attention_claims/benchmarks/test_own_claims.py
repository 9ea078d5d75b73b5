"""Each sweep of `own_claims`. A case runs the claim's check, and then times its last call."""

import inspect

import mpmath
import pytest

from attention_claims.benchmarks.bench import Bench
from attention_claims.benchmarks.own_claims import OwnSweep
from attention_claims.benchmarks.plugin import PROGRAMS, RECORDER
from attention_claims.benchmarks.test_scaling import ROUNDS
from attention_claims.harness.checking.check_run import CheckRun, Selection
from attention_claims.harness.plugin import CHECK_RUN
from attention_claims.harness.plugin.fixtures import derived, effort, expect, impl, search, settings
from attention_claims.harness.theorems.sources import TYPICAL
from attention_claims.results.verdicts import FAILING

__all__ = ["derived", "effort", "expect", "impl", "search", "settings"]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    sweeps = [s for s in metafunc.config.stash[RECORDER].sweeps if isinstance(s, OwnSweep)]
    cases = [pytest.param(s, size, id=f"{s.name}={size}") for s in sweeps for size in s.sizes]
    metafunc.parametrize(("sweep", "size"), cases)


def test_own_sweep(
    request: pytest.FixtureRequest, bench: Bench, sweep: OwnSweep, size: int
) -> None:
    assert sweep.check.row
    bench.benchmark.group = sweep.name
    bench.record["function"] = sweep.function
    bench.record["sweep"] = {
        "parameter": sweep.parameter,
        "value": size,
        "baseline": None,
        "queries_exponent": None,
        "time_exponent": None,
        "term": f"the check {sweep.check.name} of {sweep.entry.claim.id}",
        "adaptive": sweep.check.row.adaptive,
    }
    run = _checked(request, sweep, size)
    if run.outcome:
        end = pytest.fail if run.outcome.verdict in FAILING else pytest.skip
        end(f"{run.outcome.verdict}: {run.outcome.reason}")
    if sweep.parameter not in run.settings.read:
        pytest.skip(f"{sweep.check.name} does not read {sweep.parameter}")
    if not (last := run.judge and run.judge.latest) or last.failure:
        pytest.skip("the check excused its last call, which gave no result")
    errors = [seen for seen in run.expect.observations.values() if seen.digits is not None]
    bounds = {seen.name: mpmath.mpf(seen.bounds[-1]) for seen in errors}  # the loosest of any call
    bench.time(last.instance, bounds, rounds=ROUNDS)


def _checked(request: pytest.FixtureRequest, sweep: OwnSweep, size: int) -> CheckRun:
    """Run the check as an audit does, with this one setting changed."""
    entry, check, stash = sweep.entry, sweep.check, request.config.stash
    claims, changed = {entry.claim.id: entry}, {entry.claim.id: sweep.settings(size)}
    selection = Selection(claims, True, changed, stash[RECORDER].seed, "quick", False)
    program = stash[PROGRAMS].of(entry, check)
    request.node.stash[CHECK_RUN] = run = CheckRun(entry, check, check.name, selection, program)
    names = inspect.signature(sweep.test).parameters
    given = {n: TYPICAL if n == "source" else request.getfixturevalue(n) for n in names}
    run.execute(lambda: sweep.test(**given))
    return run
