"""`attention-claims inspect`: say whether an attention function is right, and if not, why.

The exit status is 0 if it matches or was only described, 1 if not, and 2 for bad input.
"""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from attention_claims.cli.arguments import natural, require_writable
from attention_claims.cli.progress import ProgressBar
from attention_claims.harness.running.loading import LoadError, resolve
from attention_claims.harness.running.worker import describe
from attention_claims.layers.callables import UNITS
from attention_claims.layers.inspector import DEFAULT_BUDGET, inspect_attention
from attention_claims.layers.layer import AttentionLayer
from attention_claims.results.files import FORMAT, json_text, write_atomically
from attention_claims.results.text import plain


def main(words: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(words)
    if not (options.expect or options.d):
        parser.error("give --expect MODEL, or the width as --d")
    require_writable(Path(options.json) if options.json not in (None, "-") else None)
    # What the user's code prints must not land in the JSON.
    with redirect_stdout(sys.stderr), ProgressBar(options.max_queries or 1, "at most") as bar:
        fn, expected = _load(options.function), _expected(options.expect, options.layer)
        d = options.d or (expected.d if expected else 0)
        given = {"dtype": options.dtype, "max_queries": options.max_queries, "rng": options.seed}
        result = inspect_attention(fn, d, expected, progress=bar, **given)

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
    return int(expected is not None and result.verdict != "matches")


def _load(spec: str) -> Any:
    try:
        target, _ = resolve(spec)
    except LoadError as error:
        raise ValueError(str(error)) from None
    except (Exception, SystemExit) as error:
        print(plain(describe(error)["traceback"]), end="", file=sys.stderr)
        raise ValueError(f"importing {spec} failed") from None
    if not callable(target):
        raise ValueError(f"{spec} is not a function: name one as in mine.py:fn")
    return target


def _expected(name: str | None, layer: int) -> AttentionLayer | None:
    if name is None:
        return None
    if ".py:" not in name:
        return AttentionLayer.from_checkpoint(name, layer)
    if not isinstance(expected := _load(name), AttentionLayer):
        raise ValueError(f"{name} is not an AttentionLayer")
    return expected


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="attention-claims inspect", description=__doc__)
    add = parser.add_argument
    add("function", help="mine.py:fn or pkg.mod:fn, from (B, N, d) to (B, N, d)")
    add(
        "--expect",
        metavar="MODEL",
        help="a checkpoint's name or folder, or an AttentionLayer as file.py:name",
    )
    add("--layer", type=int, default=0, metavar="N", help="of the checkpoint (default: 0)")
    add("--d", type=int, help="the width, if nothing is expected")
    add("--dtype", choices=list(UNITS), help="the type that the function works in")
    add("--json", nargs="?", const="-", metavar="FILE", help="write JSON to FILE, or to stdout")
    add("--max-queries", type=int, default=DEFAULT_BUDGET, metavar="N", help="for recovering heads")
    add("--seed", type=natural, default=0, metavar="N")
    return parser
