"""The contract as a table: each function, what it is given, what it returns, and its limits."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

Formula = Callable[[SimpleNamespace], int]
"""A limit, as a function of a call's arguments."""


@dataclass(frozen=True)
class Function:
    """A function to judge: one of the contract's, or a learner that a claim declares.

    Attributes:
        arguments: A direct function's, by position; a learner's, by name, beside `d` and `rng`.
        returns: Its kind of result: "head", "heads", "transformer", "multi-head transformer", or
            "parameters" for those of a `Model` of your own.
        queries: The most queries allowed. `None` for a direct function, which gets no oracle.
        longest: The most tokens in a query. Like `queries`, it is a function of the call's
            keywords, such as `lambda k: 2 * k.d`.
        token_norm: The largest norm of a token.
        labels: The oracle answers with signs alone, so v is judged by its direction.
        canonical: Heads are judged after merging those with equal W and dropping those with v = 0.
        adaptive: The count depends on the answers, so `queries` is a cap and no formula.
        least_width: Accepted for claims of release 0.2, and unused. A failure of a `theorem`
            shrinks within the hypotheses that its body states.
    """

    name: str
    arguments: tuple[str, ...]
    returns: str
    queries: Formula | None = None
    longest: Formula | None = None
    token_norm: float = math.inf
    labels: bool = False
    canonical: bool = False
    adaptive: bool = False
    least_width: int | None = None

    @property
    def is_learner(self) -> bool:
        """Whether it gets an oracle."""
        return self.queries is not None


def _two(k: SimpleNamespace) -> int:
    return 2


def _parameters(k: SimpleNamespace) -> int:
    return int(k.d + k.d**2)


def _labels(k: SimpleNamespace) -> int:
    bits = math.ceil(math.log2(2 + k.norm_bound * k.d / (k.margin * k.eps)))
    return 2 * _parameters(k) * (bits + 10)


def _subspaces(k: SimpleNamespace) -> int:
    return sum(int(P.shape[1] + P.shape[1] ** 2) for P in k.bases)


def _decodings(k: SimpleNamespace) -> int:
    return int(4 * k.max_heads * k.d**2 - 2 * k.max_heads + 1)


def _repeats(k: SimpleNamespace) -> int:
    return int(2 * k.max_heads + 1)


def _walk(k: SimpleNamespace, heads: int) -> int:
    """Our cap: room to bisect for each kink at hundreds of digits, and to try again."""
    return int(1000 * (k.max_units + 2) * (heads * k.d + 10))


_ROWS = (
    Function("attention", ("X", "heads"), "model output"),
    Function("clipped_logit", ("alpha",), "number"),
    Function("min_nuclear_norm", ("a", "b", "t"), "matrix"),
    Function("learn_single_head", ("norm_bound",), "head", _parameters, _two),
    Function(
        "learn_low_rank",
        ("norm_bound", "max_rank", "measurements"),
        "head",
        lambda k: k.d + k.measurements,
        _two,
    ),
    Function(
        "learn_noisy",
        ("norm_bound", "margin", "eps_w", "eps_v"),
        "head",
        _parameters,
        _two,
        token_norm=1,
    ),
    Function(
        "learn_from_labels",
        ("norm_bound", "margin", "eps"),
        "head",
        _labels,
        _two,
        labels=True,
        adaptive=True,
    ),
    Function("learn_orthogonal_heads", ("norm_bound", "bases"), "heads", _subspaces, _two),
    Function(
        "learn_multi_head",
        ("norm_bound", "max_heads"),
        "heads",
        _decodings,
        _repeats,
        canonical=True,
    ),
    Function(
        "learn_multi_head_stable",
        ("norm_bound", "max_heads"),
        "heads",
        lambda k: _decodings(k) + 2 * k.d - 2,
        _repeats,
        canonical=True,
    ),
    Function(
        "learn_transformer",
        ("norm_bound", "max_units"),
        "transformer",
        lambda k: 2 * _parameters(k) + _walk(k, 1),
        adaptive=True,
    ),
    Function(
        "learn_multi_head_transformer",
        ("norm_bound", "max_heads", "max_units"),
        "multi-head transformer",
        lambda k: 2 * _decodings(k) + _walk(k, k.max_heads),
        adaptive=True,
    ),
    Function(
        "learn_low_rank_optimal",
        ("norm_bound", "max_rank"),
        "head",
        lambda k: k.d + k.max_rank * (2 * k.d - k.max_rank),
        _two,
    ),
    Function(
        "learn_noisy_margin_free",
        ("norm_bound", "min_norm", "eps_w", "eps_v"),
        "head",
        lambda k: k.d + _parameters(k),
        _two,
        token_norm=1,
    ),
    Function(
        "learn_noisy_sharp",
        ("norm_bound", "min_norm", "eps_w", "eps_v"),
        "head",
        lambda k: 1 + _parameters(k),
        _two,
        token_norm=1,
    ),
    Function(
        "learn_multi_head_by_saturation",
        ("max_rank",),
        "heads",
        lambda k: 1000 * (_parameters(k) + 200),
        canonical=True,
        adaptive=True,
    ),
)

FUNCTIONS = {row.name: row for row in _ROWS}


def row_of(function: str | Function) -> Function:
    """A function of the contract by its name, or one that a claim declares for itself."""
    if isinstance(function, Function):
        return function
    if function not in FUNCTIONS:
        raise ValueError(f"{function!r} is not a function of the contract: declare a Function")
    return FUNCTIONS[function]
