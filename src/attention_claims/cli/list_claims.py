"""`attention-claims list`: each claim, its statement and the functions that it needs."""

import argparse
import textwrap
from pathlib import Path

from attention_claims.harness.catalogue import load_catalogue


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="attention-claims list", description=__doc__)
    parser.add_argument(
        "--claims-dir",
        metavar="DIR",
        type=Path,
        action="append",
        default=[],
        help="also list the claims in this folder; repeatable",
    )
    for entry in load_catalogue(folders=parser.parse_args(words).claims_dir).values():
        claim = entry.claim
        print(f"{claim.id} ({claim.source}; {claim.origin})")
        print(textwrap.indent(textwrap.fill(claim.statement, 96), "    "))
        print(f"    needs: {', '.join(entry.functions) or 'nothing; it judges no implementation'}")
        if claim.settings:
            settings = (f"{name}={setting.default:g}" for name, setting in claim.settings.items())
            print(f"    settings: {', '.join(settings)}")
    return 0
