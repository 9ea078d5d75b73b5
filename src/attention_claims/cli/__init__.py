"""The `attention-claims` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

COMMANDS = {
    "check": "run the claims against the reference, or against your implementation",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Each command is the `main` of the module of its name, and parses its own arguments."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="attention-claims",
        description="Check what is promised about learning softmax attention from queries.",
    )
    parser.add_argument("--version", action="version", version=version("attention-claims"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    command = parser.parse_args(words[:1]).command
    return int(import_module(f"{__name__}.{command}").main(words[1:]))
