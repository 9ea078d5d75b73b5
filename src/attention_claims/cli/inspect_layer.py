"""`attention-claims inspect`: say whether an attention function is right, and if not, why.

The exit status is 0 if it matches or was only described, 1 if not, and 2 for bad input.
"""

import argparse
import re
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any

from attention_claims.cli.arguments import natural
from attention_claims.cli.progress import ProgressBar
from attention_claims.harness.running.inputs import implementation_files
from attention_claims.harness.running.loading import LoadError, did_you_mean, resolve
from attention_claims.harness.running.worker import describe
from attention_claims.layers.callables import UNITS
from attention_claims.layers.inspector import DEFAULT_BUDGET, inspect_attention, width_of
from attention_claims.layers.inspector.probes import MAX_SCORE
from attention_claims.layers.inspector.progress import RECOVERING, Progress
from attention_claims.layers.layer import AttentionLayer
from attention_claims.results.files import FORMAT, json_text, write_atomically
from attention_claims.results.output import require_writable
from attention_claims.results.text import plain

NAMED = re.compile(r"(.+):([\w.]+)")


def main(words: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(words)
    if not (options.expect or options.d):
        parser.error("give --expect MODEL, or the width as --d")
    if options.json not in (None, "-"):
        named = options.function, options.expect, options.padded, options.chunked
        inputs = [file for spec in named for file in implementation_files(spec)]
        require_writable(Path(options.json), inputs=inputs)
    # What the user's code prints must not land in the JSON.
    with redirect_stdout(sys.stderr), _Bars() as bars:
        load = _Loader()
        fn, expected = load.function(options.function), load.expected(options.expect, options.layer)
        if (d := options.d or width_of(expected) or width_of(fn)) is None:
            raise ValueError(f"{options.expect} does not show the width of its tokens: give --d")
        result = inspect_attention(
            fn,
            d,
            expected,
            padded=load.function(options.padded) if options.padded else None,
            chunked=load.function(options.chunked) if options.chunked else None,
            max_length=options.max_length,
            max_score=options.max_score,
            dtype=options.dtype,
            max_queries=options.max_queries,
            progress=Progress(bars.show),
            rng=options.seed,
        )

    if options.json != "-":
        print(plain(str(result)))
    if options.json:
        findings = [
            vars(finding) | {"input": finding.input.tolist()} for finding in result.findings
        ]
        text = json_text({"format": FORMAT, **vars(result), "findings": findings})
        if options.json == "-":
            print(text, end="")
        else:
            write_atomically(Path(options.json), text)
    was_only_described = expected is None and all(f.code != "precision" for f in result.findings)
    return int(result.verdict != ("undecided" if was_only_described else "matches"))


class _Bars(ExitStack):
    """A progress bar for each step in turn."""

    _step: tuple[str, int] | None = None

    def show(self, what: str, done: int, total: int) -> None:
        if (what, total) != self._step:
            self.close()
            bar = ProgressBar(total, "at most" if what == RECOVERING else "", what)
            self._step, self._bar = (what, total), self.enter_context(bar)
        self._bar(done)


class _Loader:
    """Each file is run once: a second run would load its model again, or draw other weights."""

    def __init__(self) -> None:
        self._modules: dict[Path, Any] = {}

    def function(self, spec: str) -> Any:
        if not (named := NAMED.fullmatch(spec)):
            raise ValueError(f"{spec} is not a function: name one as in mine.py:fn")
        source, attribute = named.groups()
        if (key := Path(source).expanduser().resolve()) not in self._modules:
            self._modules[key] = _imported(source)
        target = self._modules[key]
        for part in attribute.split("."):
            if not hasattr(target, part):
                raise ValueError(f"{source} has no {attribute}{did_you_mean(part, dir(target))}")
            target = getattr(target, part)
        if not callable(target):
            raise ValueError(f"{spec} is not a function: name one as in mine.py:fn")
        return target

    def expected(self, name: str | None, layer: int) -> Any:
        """No name on Hugging Face has a colon, though a folder's may."""
        if name is None:
            return None
        if NAMED.fullmatch(name) and not Path(name).is_dir():
            return self.function(name)
        return AttentionLayer.from_checkpoint(name, layer)


def _imported(source: str) -> Any:
    try:
        return resolve(source)[0]
    except LoadError as error:
        raise ValueError(str(error)) from None
    except (Exception, SystemExit) as error:
        print(plain(describe(error)["traceback"]), end="", file=sys.stderr)
        raise ValueError(f"importing {source} failed") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="attention-claims inspect", description=__doc__)
    add = parser.add_argument
    add("function", help="mine.py:fn or pkg.mod:fn, from (B, N, d) to (B, N, d)")
    add(
        "--expect",
        metavar="MODEL",
        help="a checkpoint's name or folder, or file.py:name of a layer, a function or a module",
    )
    add("--layer", type=int, default=0, metavar="N", help="of the checkpoint (default: 0)")
    add("--d", type=int, help="the width of the tokens, if what is expected does not show it")
    add("--padded", metavar="FILE.py:FN", help="the same layer as FN(X, keep), for padded batches")
    add("--chunked", metavar="FILE.py:FN", help="the same layer as FN(chunks), through a cache")
    add(
        "--max-length", type=int, metavar="N", help="the longest input (default: 1000; up to 32768)"
    )
    add(
        "--max-score",
        type=float,
        default=MAX_SCORE,
        metavar="SIZE",
        help="the largest scores at which a difference changes the verdict (default: 1e7)",
    )
    add("--dtype", choices=list(UNITS), help="the type that the function works in")
    add("--json", nargs="?", const="-", metavar="FILE", help="write JSON to FILE, or to stdout")
    add("--max-queries", type=int, default=DEFAULT_BUDGET, metavar="N", help="for recovering heads")
    add("--seed", type=natural, default=0, metavar="N")
    return parser
