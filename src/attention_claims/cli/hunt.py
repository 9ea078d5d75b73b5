"""`attention-claims hunt`: look for a theorem's worst case, inside its hypotheses."""

import argparse
import math
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rich.console import RenderableType

from attention_claims.cli.arguments import (
    add_claim_options,
    claim_named,
    inputs_of,
    natural,
    setting_values,
)
from attention_claims.cli.progress import ProgressBar
from attention_claims.harness.catalogue import Entry, functions_of, load_catalogue
from attention_claims.harness.checking.check_run import WatchedSettings
from attention_claims.harness.checking.expect import Expect, stored
from attention_claims.harness.checking.judge import Judge
from attention_claims.harness.failures.describe import describe
from attention_claims.harness.failures.saved import save_instance
from attention_claims.harness.instances.draw import derived_seed
from attention_claims.harness.running.loading import REFERENCE, LoadError
from attention_claims.harness.running.program import Program
from attention_claims.harness.theorems.dice import Dice
from attention_claims.harness.theorems.hunt import Hunt
from attention_claims.harness.theorems.sources import STRUCTURED, Stage
from attention_claims.harness.theorems.statement import Theorem
from attention_claims.harness.theorems.trial import Attempt, Trials
from attention_claims.reporting.terminal import lines, table, text
from attention_claims.results.numbers import figure
from attention_claims.results.output import require_writable
from attention_claims.results.text import plain

MAX_SECONDS = 86_400
INTERRUPTED = 130
NO_PROOF = "No violation was found. That is no proof: a longer hunt may find one."


def main(words: list[str]) -> int:
    given = _parser().parse_args(words)
    catalogue = load_catalogue(folders=given.claims_dir)
    require_writable(given.save, inputs=inputs_of(given, catalogue))
    entry = claim_named(given.claim, catalogue)
    status = 0
    with ExitStack() as cleanup:
        hunts = _planned(entry, given, list(functions_of(catalogue.values())), cleanup)
        try:
            with _mistakes_in(entry):
                _run(hunts, given.seconds)
        except KeyboardInterrupt:
            if not any(hunt.instances for hunt in hunts):
                raise
            status = INTERRUPTED
    hunts = [hunt for hunt in hunts if hunt.instances]
    main = next((hunt for hunt in hunts if hunt.violation), hunts[0])
    print("\n".join(lines(_shown(entry, hunts, main), sys.stdout.isatty())))
    if given.save:
        try:
            print(plain(f"Saved: {_save(given.save, _worst_case(main), entry)}"))
        except ValueError as refusal:
            print(plain(f"error: {given.save} is not written: {refusal}"), file=sys.stderr)
            status = 2
    return 1 if main.violation else status


@contextmanager
def _mistakes_in(entry: Entry) -> Iterator[None]:
    """What a theorem's body raises is no violation, so it must not end with that status."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        if places := [frame.lineno for frame in frames if frame.filename == str(entry.file)]:
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"{entry.file}, line {places[-1]}: {cause}") from None
        raise


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="attention-claims hunt",
        description="Look for the worst case of a claim's theorem: the models, sizes and noise "
        "inside its hypotheses with the largest ratio of observed to promised. Exits with 1 if "
        "it finds a violation. Ctrl-C ends the hunt early, and shows the worst case so far.",
    )
    add_claim_options(parser, set_help="fix a size, a bound or a constant; the rest are searched")
    add = parser.add_argument
    add("--seconds", metavar="N", type=_seconds, default=30.0, help="default: 30")
    add("--save", metavar="FILE", type=Path, help="write the worst case, for load_instance")
    add("--seed", "--claims-seed", metavar="N", type=natural, default=0, help="default: 0")
    add("--timeout", metavar="SECONDS", type=_seconds, default=60.0, help="the limit for one call")
    return parser


def _seconds(word: str) -> float:
    if not 0 < float(word) <= MAX_SECONDS:
        raise argparse.ArgumentTypeError(f"must be above 0 and at most {MAX_SECONDS:,}")
    return float(word)


def _planned(
    entry: Entry, given: argparse.Namespace, functions: list[str], cleanup: ExitStack
) -> list[Hunt]:
    claim, theorems = entry.claim, [t for t in entry.theorems if isinstance(t, Theorem)]
    if not theorems:
        raise ValueError(f"{claim.id} has no @theorem, so there is nothing to hunt in")
    pinned = dict(setting_values(claim, words, single=True) for words in given.set)
    settings = {name: setting.default for name, setting in claim.settings.items()}
    watched = WatchedSettings(settings | {name: values[0] for name, values in pinned.items()})
    hunts = []
    for theorem in theorems:
        judge = None
        if theorem.row:
            program = _program(entry, theorem.row.name, given, functions)
            cleanup.callback(program.stop)
            if theorem.row.name not in program.functions:
                raise ValueError(f"{program.name} has no {theorem.row.name}")
            judge = Judge(program, theorem.row.name, Expect(), miss=0)
        float32 = bool(judge and judge.is_float32)
        stage = Stage(claim, watched, theorem.allowance, STRUCTURED, None, float32, set(pinned))
        rng = Dice(derived_seed("hunt", given.seed, claim.id))
        hunts.append(Hunt(Trials(theorem.body, theorem.row, judge), stage, rng))
        with _mistakes_in(entry):
            theorem.rehearse(stage)
    if unread := [name for name in pinned if name not in watched.read]:
        raise ValueError(f"{unread[0]} only shapes the check at the settings: use `sweep` for it")
    return hunts


def _program(entry: Entry, function: str, given: argparse.Namespace, wanted: list[str]) -> Program:
    try:
        if given.command is not None:
            return Program.for_command(given.command, wanted, given.timeout)
        own = entry.own_reference(function)
        return Program.for_python(given.impl or own or REFERENCE, wanted, given.timeout)
    except LoadError as error:
        raise ValueError(error) from None


def _run(hunts: list[Hunt], seconds: float) -> None:
    start = time.monotonic()
    with ProgressBar(math.ceil(seconds), how="", unit="seconds") as bar:

        def progress(hunt: Hunt) -> None:
            ratios = (f"{name} at {hunt.worst[name][0].ratio:.3g}" for name in hunt.targets)
            bar(int(time.monotonic() - start), f"; tightest so far: {', '.join(ratios)}")

        for hunt in hunts:
            hunt.progress = progress
            hunt.run(seconds / len(hunts))
            if hunt.violation:
                return
            if not hunt.instances:
                raise ValueError(f"no instance could be tried: {hunt.unmet or 'give it more time'}")


def _worst_case(hunt: Hunt) -> Attempt | None:
    return hunt.violation or next((hunt.worst[name][1] for name in hunt.targets), None)


def _shown(entry: Entry, hunts: list[Hunt], main: Hunt) -> Iterator[RenderableType]:
    judge, tried = hunts[0].trials.judge, sum(hunt.instances for hunt in hunts)
    subject = f", for {judge.program.name}" if judge else ""
    yield text(f"{entry.claim.id}{subject}: {tried:,} instances inside the hypotheses", "bold")
    rows = []
    for promise, _ in (case for hunt in hunts for case in hunt.worst.values()):
        value, bound = (figure(stored(number), 5) for number in (promise.value, promise.bound))
        remark = "the bound is our allowance for rounding" * promise.is_rounding
        cells = promise.name, value, f"{promise.relation} {bound}", f"{promise.ratio:.4g}", remark
        rows.append([text(cell, "" if promise.is_kept else "red") for cell in cells])
    if rows:
        yield from ("", table(("inequality", "observed", "promised", "ratio", ""), rows, fixed=4))
    if case := _worst_case(main):
        title = f"Violated: {case.complaint}" if main.violation else "The worst case"
        yield from ("", text(title, "red" if main.violation else "bold"))
        about = describe(case.run.instance) if case.run else case.variables.splitlines()
        yield from (text(f"  {line}") for line in about)
    if not main.violation:
        yield from ("", text(NO_PROOF))


def _save(path: Path, case: Attempt | None, entry: Entry) -> str:
    if not (case and case.run):
        raise ValueError("the worst case is no call of a function")
    return save_instance(path, case.run.instance, case.bounds, entry.folder)
