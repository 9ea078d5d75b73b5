"""Checks of command-line arguments that are made before the work, not after it."""

import argparse


def natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number from 0, not {text!r}")
    return int(text)
