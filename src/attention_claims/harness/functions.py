"""The contract as a table: each function, what it is given, what it returns, and its limits."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Literal

Formula = Callable[[SimpleNamespace], int]
"""A limit, as a function of a call's arguments."""


@dataclass(frozen=True)
class Function:
    """One row of the contract.

    Attributes:
        arguments: A direct function's, by position; a learner's, by name, beside `d` and `rng`.
        queries: The most queries allowed. `None` for a direct function, which gets no oracle.
        adaptive: The count depends on the answers, so `queries` is a cap and no formula.
    """

    arguments: tuple[str, ...]
    returns: Literal["number", "matrix", "head", "heads", "transformer", "multi-head transformer"]
    queries: Formula | None = None
    longest: Formula | None = None
    token_norm: float = math.inf
    labels: bool = False
    adaptive: bool = False

    @property
    def is_learner(self) -> bool:
        return self.queries is not None


def _two(k: SimpleNamespace) -> int:
    return 2


def _parameters(k: SimpleNamespace) -> int:
    return int(k.d + k.d**2)


FUNCTIONS = {
    "attention": Function(("X", "heads"), "number"),
    "clipped_logit": Function(("alpha",), "number"),
    "min_nuclear_norm": Function(("a", "b", "t"), "matrix"),
    "learn_single_head": Function(("norm_bound",), "head", _parameters, _two),
    "learn_low_rank": Function(
        ("norm_bound", "max_rank", "measurements"), "head", lambda k: k.d + k.measurements, _two
    ),
    "learn_noisy": Function(
        ("norm_bound", "margin", "eps_w", "eps_v"), "head", _parameters, _two, token_norm=1
    ),
}
