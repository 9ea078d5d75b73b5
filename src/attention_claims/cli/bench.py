"""`attention-claims bench`: measure how an implementation's cost grows, and gate on it."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from attention_claims import benchmarks
from attention_claims.cli.arguments import inputs_of, natural
from attention_claims.harness.catalogue import load_catalogue
from attention_claims.harness.running.loading import REFERENCE
from attention_claims.reporting.costs import cost_lines
from attention_claims.results.cost_gate import (
    Comparison,
    compare_costs,
    plainly_slower,
    read_cost_baseline,
)
from attention_claims.results.files import read_record, write_record
from attention_claims.results.measurements import Benchmarks
from attention_claims.results.output import require_writable
from attention_claims.results.text import plain

RETRIES = 2
"""A time or an exponent is worse only if this many more measurements agree."""

PYTEST_USAGE_ERROR = 4

# CPU time counts every thread, and a BLAS's idle threads spin.
ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
PLUGINS = (
    "pytest_benchmark.plugin",
    "attention_claims.harness.plugin",
    f"{benchmarks.__name__}.plugin",
)


class RunFailed(Exception):
    """A case failed, or the run ended early."""


def main(words: list[str]) -> int:
    given = _parser().parse_args(words)
    catalogue = load_catalogue(folders=given.claims_dir) if given.claims_dir else {}
    require_writable(given.record, inputs=[given.against, *inputs_of(given, catalogue)])
    before = _baseline(given) if given.against else None
    if given.seed is None:
        given.seed = before.seed if before else 0
    # An earlier record may be the one that the gate's file was copied from, so a failure keeps it.
    records_a_failure = given.record and not given.record.is_file()
    try:
        now = _measure(given, given.only, None if records_a_failure else before)
        found = _confirmed(given, before, now) if before else []
    except RunFailed as failure:
        print(plain(str(failure)), file=sys.stderr)
        return 1
    timed = {case.function for case in now.cases}
    if given.impl != REFERENCE and (borrowed := [f for f in now.borrowed or () if f in timed]):
        print(f"These functions are the reference's own: {', '.join(borrowed)}.")
    if before:
        print("\n".join(cost_lines(found)))
    has_failed = any(comparison.is_worse for comparison in found)
    if given.record and has_failed and not records_a_failure:
        print(plain(f"The gate failed, so {given.record} is left as it was."))
    elif given.record:
        write_record(given.record, replace(now, command=_command(given)))
    return int(has_failed)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="attention-claims bench",
        description="Measure each function's queries, own time and memory at growing sizes.",
    )
    add = parser.add_argument
    add(
        "impl", metavar="IMPL", nargs="?", default=REFERENCE, help="mine.py, pkg.mod or pkg.mod:obj"
    )
    add("--record", metavar="FILE", type=Path, help="write the figures to FILE")
    add("--against", metavar="FILE", type=Path, help="exit 1 if a cost is above that in FILE")
    add("--only", metavar="FUNCTION", action="append", default=[], help="repeatable")
    add(
        "--claims-dir",
        metavar="DIR",
        type=Path,
        action="append",
        default=[],
        help="also time the learners of these claims",
    )
    add("--full-size", action="store_true", help="add larger sizes, for better exponents")
    add("--seed", "--claims-seed", metavar="N", type=natural, help="default: FILE's, or 0")
    add("--timeout", "--claims-timeout", metavar="SECONDS", help="for one call (default: 120)")
    return parser


def _baseline(given: argparse.Namespace) -> Benchmarks:
    path: Path = given.against
    before = read_cost_baseline(path)
    if given.impl == REFERENCE != before.implementation:
        raise ValueError(
            f"{path} is a record of {before.implementation}, but this run would time the "
            "reference: name your implementation"
        )
    if given.seed not in (None, before.seed):
        raise ValueError(f"{path} was made with seed {before.seed}, which draws other instances")
    was_full_size = "--full-size" in before.command.split()
    if given.full_size and not was_full_size:
        raise ValueError(f"{path} has none of the larger sizes: record it with --full-size too")
    if was_full_size and not given.full_size:
        print(plain(f"{path} has larger sizes too, which only --full-size compares."))
    if before.borrowed is None and given.impl != REFERENCE:
        print(plain(f"{path} does not say which functions were your own: record it again."))
    if missing := set(given.only) - {c.function for c in before.cases if c.outcome == "passed"}:
        raise ValueError(f"{path} has no sweep of {', '.join(sorted(missing))}")
    return _restricted(before, given.only) if given.only else before


def _restricted(record: Benchmarks, functions: Collection[str]) -> Benchmarks:
    return replace(record, cases=[case for case in record.cases if case.function in functions])


def _confirmed(given: argparse.Namespace, before: Benchmarks, now: Benchmarks) -> list[Comparison]:
    """The comparisons. A slower time is measured again only while the verdict depends on it."""
    if now.incomplete:
        return plainly_slower(before, now)
    found, confirmed = compare_costs(before, now), []
    has_failed = any(c.is_worse and not c.may_be_noise for c in found)
    for function in dict.fromkeys(c.function for c in found):
        own = [c for c in found if c.function == function]
        if has_failed:
            confirmed += [c.unconfirmed() for c in own]
        else:
            confirmed += _measured_again(given, _restricted(before, [function]), own)
            has_failed = any(c.is_worse for c in confirmed)
    return confirmed


def _measured_again(
    given: argparse.Namespace, before: Benchmarks, own: list[Comparison]
) -> list[Comparison]:
    """One function's comparisons, each slower time replaced by the first new one that clears it."""
    for _ in range(RETRIES):
        if not any(c.may_be_noise for c in own):
            break
        print(f"Slower, so measuring again: {own[0].function}", flush=True)
        again = _measure(given, [own[0].function], None, "--no-summary")
        new = {(c.parameter, c.what): c for c in compare_costs(before, again)}
        own = [new.get((c.parameter, c.what), c) if c.may_be_noise else c for c in own]
    return own


def _measure(
    given: argparse.Namespace, only: list[str], limit: Benchmarks | None, *more: str
) -> Benchmarks:
    """Run pytest in a process of its own, so that no learner can end this one with a success.

    The record is incomplete only if the run stopped at a call that is plainly slower than `limit`.
    """
    folder = Path(benchmarks.__file__).parent
    words = [str(folder), "-c", str(folder / "installed.ini"), "--rootdir", str(folder), *more]
    words += [f"-p{plugin}" for plugin in PLUGINS]
    words += [f"--claims-impl={given.impl}", f"--claims-seed={given.seed}"]
    words += [f"--claims-dir={folder}" for folder in given.claims_dir]
    words += [f"--only={name}" for name in only] + ["--full-size"] * given.full_size
    words += [f"--claims-timeout={given.timeout}"] * (given.timeout is not None)
    isolated = {"PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    environment = os.environ | ONE_THREAD | isolated
    environment.pop("PYTEST_XDIST_WORKER", None)  # or pytest-benchmark would time nothing
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "record.json")
        words += [f"--record={path}", f"--benchmark-storage={scratch}"]
        if limit:
            write_record(Path(scratch, "limit.json"), limit)
            words += [f"--stop-above={Path(scratch, 'limit.json')}", "--exitfirst"]
        # -P keeps the user's files from standing in for our imports.
        command = [sys.executable, "-P", "-m", "pytest", *words]
        status = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL).returncode
        record = read_record(path, Benchmarks) if path.exists() else None
    if status == PYTEST_USAGE_ERROR and not record:
        raise SystemExit(2)  # pytest has said why
    if record and (failed := [case for case in record.cases if case.outcome == "failed"]):
        raise RunFailed("\n".join(f"FAILED {case.id}: {case.reason}" for case in failed))
    if record and limit and plainly_slower(limit, record):
        return record
    if status or not record or record.incomplete:
        raise RunFailed(f"FAILED: the run ended before its last case, with status {status}")
    return record


def _command(given: argparse.Namespace) -> str:
    words = ["attention-claims", "bench", *[given.impl] * (given.impl != REFERENCE)]
    words += [f"--claims-dir={folder}" for folder in given.claims_dir]
    return shlex.join(
        words + [f"--only={f}" for f in given.only] + ["--full-size"] * given.full_size
    )
