"""Checks of command-line arguments that are made before the work, not after it."""

import argparse
from pathlib import Path


def natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number from 0, not {text!r}")
    return int(text)


def require_writable(*paths: Path | None) -> None:
    for path in filter(None, paths):
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: it must name a file in a folder that exists")
