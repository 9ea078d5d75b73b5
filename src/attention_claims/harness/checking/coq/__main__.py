"""Have Coq check every theorem, and print what became of each."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from attention_claims.harness.checking.coq.status import ProofError
from attention_claims.harness.checking.coq.theorems import build


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument(
        "sources", nargs="?", type=Path, help="a folder to check, not the package's"
    )
    parser.add_argument(
        "--claims-dir", type=Path, metavar="DIR", help="check the .v files beside your own claims"
    )
    parser.add_argument("--coqchk", action="store_true", help="also run coqchk on the proofs")
    options = parser.parse_args(arguments)
    try:
        proofs = build(options.sources, own=options.claims_dir, progress=_show)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if not proofs.names:
        parser.error(f"no .v file in {options.claims_dir} has a `Definition name : Prop := …`")

    theorems = [proofs.theorem(name) for name in proofs.names]
    for theorem in theorems:
        print(f"{theorem.status:12} {theorem.name}")
    failures = [theorem for theorem in theorems if not theorem.accepted]
    for reason, detail in dict.fromkeys((theorem.reason, theorem.detail) for theorem in failures):
        print(f"\n{reason}\n{detail}".rstrip())
    print(f"\nCoq accepted {len(theorems) - len(failures)} of {len(theorems)} theorems.")
    if failures:
        return 1
    if options.coqchk:
        try:
            proofs.recheck()
        except ProofError as error:
            print(f"{error.reason}\n{error.detail}".rstrip())
            return 1
        print("coqchk accepted their compiled files.")
    return 0


def _show(step: str) -> None:
    sys.stderr.write(f"{step}\n")


if __name__ == "__main__":
    sys.exit(main())
