"""Saying whether an attention function is right, and what it computes if it is not."""

from collections.abc import Callable
from typing import Any

import numpy as np

from attention_claims.contract.numbers import real_number, whole_number
from attention_claims.layers.callables import BlackBox, is_module
from attention_claims.layers.inspector.comparison import SHARP
from attention_claims.layers.inspector.findings import Inspection
from attention_claims.layers.inspector.inspected import SHORTEST_LIMIT, Inspected
from attention_claims.layers.inspector.probes import MAX_LENGTH, MAX_SCORE
from attention_claims.layers.inspector.progress import RECOVERING, Progress
from attention_claims.layers.inspector.verdict import Inspector
from attention_claims.layers.layer import AttentionLayer
from attention_claims.layers.parameters import MAX_WIDTH

DEFAULT_BUDGET = 200_000


def inspect_attention(
    fn: Callable[..., Any],
    d: int,
    expected: Callable[..., Any] | None = None,
    *,
    padded: Callable[..., Any] | None = None,
    chunked: Callable[..., Any] | None = None,
    max_length: int | None = None,
    max_score: float = MAX_SCORE,
    dtype: object = None,
    max_queries: int = DEFAULT_BUDGET,
    progress: Callable[[int], object] | None = None,
    rng: np.random.Generator | int | None = 0,
) -> Inspection:
    """Compare `fn` with what is expected, and name the cause of a difference.

    Args:
        fn: Maps (B, N, d) to (B, N, d). A NumPy function, a torch function or a torch module.
        expected: An `AttentionLayer`, or anything that `fn` may be. Without it, the result
            describes `fn`, and is "undecided" unless `padded` or `chunked` differs.
        padded: The same layer as `padded(X, keep)`, where `keep` is (B, N) and true at real tokens.
        chunked: Starts an empty cache, feeds it a list of (B, n, d) chunks in order, and returns
            all the outputs as one (B, N, d) array.
        max_length: The longest input, from 8 to 32,768 tokens. The default is 1,000.
        max_score: The largest scores at which a difference changes the verdict, from 3 up.
        dtype: The type that `fn` works in, if its weights and its outputs do not show that.
        max_queries: The budget for recovering the heads, when nothing is expected.
        progress: Called often, with the number of queries so far. A recovery counts its own.

    Raises:
        ValueError: A function raised, exited or returned another shape, or `d` does not fit.
    """
    d, rng = whole_number(d, "d", 1, MAX_WIDTH), np.random.default_rng(rng)
    max_queries = whole_number(max_queries, "max_queries", 0, 2**62)
    if max_length is not None:
        max_length = whole_number(max_length, "max_length", SHORTEST_LIMIT, MAX_LENGTH)
    if max_score != np.inf and real_number(max_score, "max_score") < SHARP:
        raise ValueError(f"max_score must be at least {SHARP}, not {max_score}")
    for name, given in {"expected": expected, "padded": padded, "chunked": chunked}.items():
        if given is not None and not callable(given):
            raise TypeError(f"{name} must be a function or a module, not {type(given).__name__}")
    if isinstance(expected, AttentionLayer) and d != expected.d:
        raise ValueError(f"d is {d}, but the expected layer has width {expected.d}")
    box = BlackBox(fn, dtype)

    def report(what: str, done: int, total: int) -> None:
        if progress:
            progress(done if what == RECOVERING else box.queries)

    steps = progress if isinstance(progress, Progress) else Progress(report)
    inspector = Inspector(Inspected(box, d, rng), max_length, float(max_score), max_queries, steps)
    return inspector.run(expected, padded, chunked)


def assert_attention_matches(
    fn: Callable[..., Any], expected: Callable[..., Any], *, d: int | None = None, **options: Any
) -> None:
    """Raise `AssertionError`, with the findings, unless `inspect_attention` says "matches".

    The width `d` is needed only if neither side shows it.
    """
    __tracebackhide__ = True
    if not callable(expected):
        raise TypeError(f"expected must be a function or a module, not {type(expected).__name__}")
    if (d := d or width_of(expected) or width_of(fn)) is None:
        raise TypeError("give the width of the tokens as d, since expected is no AttentionLayer")
    result = inspect_attention(fn, d, expected, **options)
    if result.verdict != "matches":
        raise AssertionError(str(result))


def width_of(layer: Any) -> int | None:
    """The width of the tokens, as a layer or a module's first projection states it."""
    if isinstance(layer, AttentionLayer):
        return layer.d
    parts = layer.modules() if is_module(layer) else []
    widths = (getattr(part, name, None) for part in parts for name in ("embed_dim", "in_features"))
    return next(filter(None, widths), None)
