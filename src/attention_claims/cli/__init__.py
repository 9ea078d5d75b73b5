"""The `attention-claims` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

COMMANDS = {
    "check": ("check", "run the claims against the reference, or against your implementation"),
    "init": ("init_file", "write a starter file for an implementation"),
    "list": ("list_claims", "show each claim, its statement and the functions that it needs"),
}
"""Each command's module, whose `main` parses its own arguments, and its purpose."""


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="attention-claims",
        description="Check what is promised about learning softmax attention from queries.",
    )
    parser.add_argument("--version", action="version", version=version("attention-claims"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, purpose) in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    module, _ = COMMANDS[parser.parse_args(words[:1]).command]
    return int(import_module(f"{__name__}.{module}").main(words[1:]))
