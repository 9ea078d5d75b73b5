"""The `attention-claims` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from attention_claims.contract.errors import Refusal
from attention_claims.results.text import plain

COMMANDS = {
    "explain": ("explain", "show what a result says, why it is true, and a worked example"),
    "check": ("check", "run the claims against the reference, or against your implementation"),
    "init": ("init_file", "write a starter file for an implementation"),
    "list": ("list_claims", "show each claim, its statement and the functions that it needs"),
    "bench": ("bench", "measure how the cost grows, and fail if it rose since a recorded run"),
    "sweep": ("sweep", "run one claim across the values of one setting"),
    "hunt": ("hunt", "look for the worst case inside a theorem's hypotheses"),
    "recover": ("recover", "recover the heads of a trained model's layer from queries"),
    "inspect": ("inspect_layer", "say whether an attention function is right, and if not, why"),
}
"""Each command's module, whose `main` parses its own arguments, and its purpose."""


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console's code page may lack ≠ and σ
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="attention-claims",
        description="Check what is promised about learning softmax attention from queries.",
    )
    parser.add_argument("--version", action="version", version=version("attention-claims"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, purpose) in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    module, _ = COMMANDS[parser.parse_args(words[:1]).command]
    try:
        return int(import_module(f"{__name__}.{module}").main(words[1:]))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as with `| head`
        sys.stdout = None
        return 1
    except (ValueError, OSError, Refusal) as error:
        print(f"error: {plain(' '.join(str(error).split()))}", file=sys.stderr)
        return 2
