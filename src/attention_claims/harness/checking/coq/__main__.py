"""Have Coq check every theorem, and print what became of each."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from attention_claims.harness.checking.coq.theorems import build


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument(
        "sources", nargs="?", type=Path, help="a folder to check, not the package's"
    )
    try:
        proofs = build(parser.parse_args(arguments).sources)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    theorems = [proofs.theorem(name) for name in proofs.names]
    for theorem in theorems:
        print(f"{theorem.status:12} {theorem.name}")
    failures = [theorem for theorem in theorems if not theorem.accepted]
    for reason, detail in dict.fromkeys((theorem.reason, theorem.detail) for theorem in failures):
        print(f"\n{reason}\n{detail}".rstrip())
    print(f"\nCoq accepted {len(theorems) - len(failures)} of {len(theorems)} theorems.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
