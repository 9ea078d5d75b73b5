"""Command-line arguments that several commands share, checked before the work and not after it."""

import argparse
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from attention_claims.harness.catalogue import Entry
from attention_claims.harness.claim import Claim
from attention_claims.harness.running.inputs import implementation_files
from attention_claims.harness.running.loading import TEXTBOOK, did_you_mean
from attention_claims.pages.lookup import find

MAX_VALUES = 100


def natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number from 0, not {text!r}")
    return int(text)


def add_claim_options(parser: argparse.ArgumentParser, set_help: str) -> None:
    """A claim, what is to be judged on it, and its settings."""
    parser.add_argument("claim", metavar="CLAIM")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--impl", "--claims-impl", metavar="IMPL", help="default: the reference")
    add("--command", "--claims-command", metavar="CMD", help="a program, in place of --impl")
    add("--textbook", dest="impl", action="store_const", const=TEXTBOOK, help="the unguarded code")
    for names, metavar, kind, told in (
        (("--set", "--claims-set"), "NAME=VALUE", str, set_help),
        (("--claims-dir",), "DIR", Path, "a folder of your own claims"),
    ):
        parser.add_argument(
            *names, metavar=metavar, type=kind, help=told, action="append", default=[]
        )


def inputs_of(given: argparse.Namespace, catalogue: Mapping[str, Entry]) -> list[Path]:
    """The user's files, which no output may replace."""
    claims = [file for entry in catalogue.values() for file in entry.files]
    return claims + implementation_files(given.impl, vars(given).get("command"))


def known(kind: str, name: str, valid: Collection[str]) -> str:
    if name not in valid:
        choices = ", ".join(valid) or "none"
        raise ValueError(
            f"unknown {kind} {name!r}{did_you_mean(name, valid)}. Valid {kind}s: {choices}"
        )
    return name


def claim_named(typed: str, catalogue: Mapping[str, Entry]) -> Entry:
    """By its id or, as for `explain`, by its number in a paper."""
    with suppress(ValueError):
        return find(catalogue, typed)[0]
    return catalogue[known("claim", typed, catalogue)]


def setting_values(claim: Claim, text: str, single: bool = False) -> tuple[str, list[int | float]]:
    """The name and the values in "NAME=V1,V2,…"."""
    name, equals, listed = (part.strip() for part in text.partition("="))
    setting = claim.settings[known("setting", name, claim.settings)]
    if not equals:
        raise ValueError(f"give {name} its values, as in {name}={setting.default:g}")
    if len(words := listed.split(",")) > MAX_VALUES:
        raise ValueError(f"{len(words):,} values were given, and the limit is {MAX_VALUES}")
    if single and len(words) > 1:
        raise ValueError(f"--set takes one value, but {name} has {len(words)}")
    values = []
    for word in words:
        try:
            values.append(setting.parse(word))
        except ValueError as error:
            raise ValueError(f"{name} {error}, not {word!r}") from None
    return name, list(dict.fromkeys(values))
