"""`attention-claims init`: write a starter file for an implementation."""

import argparse
import shlex
import sys
from pathlib import Path

from attention_claims.contract.functions import FUNCTIONS
from attention_claims.harness.checking.kinds import kind_of

FIRST = "learn_single_head"

STARTER = '''\
"""An implementation to audit with `attention-claims check`.

Write any of the functions below, and leave out the rest. X is an (N, d) array of tokens, and a
head (W, v) computes softmax(X @ W @ X[-1]) @ (X @ v), with no 1/sqrt(d).
`attention-claims list` shows what each function is judged on; docs/contract.md has every limit.
"""

import numpy as np

# Set this to True, or to a set of function names, to be audited on mpmath numbers too.
ARBITRARY_PRECISION = False
# Set this in the same way if your code works in float32.
FLOAT32 = False


class NotIdentifiable(Exception):
    """Raise this, or a class named PrecisionLost or NotConverged, to decline to answer."""


def learn_single_head(oracle, d, rng, norm_bound):
    """Return (W, v), from at most d + d**2 queries of one or two tokens.

    oracle(X) answers an (N, d) query with a number, or a (B, N, d) batch with B numbers.
    Leave out any keyword that you do not need.
    """
    # One token gets all of the attention, so the query [x] returns x @ v.
    v = oracle(np.eye(d)[:, None, :])

    # The query [q + u, q] returns q @ v + sigmoid(u @ W @ q) * (u @ v). Read W from such queries.
    W = np.zeros((d, d))
    return W, v
'''


def starter() -> str:
    stubs = [
        f"\n\n# def {name}({', '.join(('oracle', 'd', 'rng') * row.is_learner + row.arguments)}):\n"
        f'#     """Return {kind_of(row).shape}."""\n'
        for name, row in FUNCTIONS.items()
        if name != FIRST
    ]
    return STARTER + "".join(stubs)


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="attention-claims init", description=__doc__)
    parser.add_argument("file", nargs="?", default="mine.py", type=Path, help="default: mine.py")
    path = parser.parse_args(words).file
    if path.suffix != ".py":
        parser.error(f"{path} must end in .py")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(starter())
    except OSError as error:
        exists = isinstance(error, FileExistsError)
        reason = "it already exists, and is left as it was" if exists else error.strerror
        print(f"error: cannot write {path}: {reason}", file=sys.stderr)
        return 1
    print(f"Wrote {path}. Next: attention-claims check {shlex.quote(str(path))}")
    return 0
