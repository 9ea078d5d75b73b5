"""`recover`: the heads of a black-box attention layer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from attention_claims.contract import (
    Array,
    Head,
    NotConverged,
    NotIdentifiable,
    Oracle,
    PrecisionLost,
)
from attention_claims.contract.numbers import real_array, whole_number
from attention_claims.layers.callables import BlackBox
from attention_claims.layers.recovery.value_matrices import read_value_matrices
from attention_claims.reference.beyond.saturation import (
    MAX_WIDTH,
    checked_rank,
    find_heads,
    fresh_queries,
    outputs,
)

DEFAULT_BUDGET = 20_000_000

WORST_RESIDUAL = 1e-6


@dataclass(frozen=True, eq=False)
class Recovery:
    """A model of a function's output at the last token. Call it on a batch to predict that.

    It computes `offset + Σ_h softmax(X (W_h x_N + c_h)) · (X v_h)`.

    Attributes:
        heads: Each (W_h, v_h). If the function returns vectors, v_h is a (d, outputs) matrix.
        query_biases: Each c_h.
        offset: What the value and output biases add.
        queries: The sequences that the function was given.
        residual: The relative error of the predictions on fresh queries.
    """

    heads: list[Head]
    query_biases: list[Array]
    offset: Any
    queries: int
    residual: float

    def __call__(self, X: Any) -> Array:
        X = real_array(X, "X")
        if X.ndim != 3:
            raise ValueError(f"X must have shape (B, N, d), not {X.shape}")
        pairs = zip(self.heads, self.query_biases, strict=True)
        heads = [(np.column_stack([W, c]), v) for (W, v), c in pairs]
        return np.asarray(
            np.tile(self.offset, (len(X), 1)[: 1 + np.ndim(self.offset)]) + outputs(heads, X)
        )

    def __repr__(self) -> str:
        count = len(self.heads)
        return f"Recovery({count} heads, queries={self.queries}, residual={self.residual:.1e})"


def recover(
    fn: Callable[..., Any],
    d: int,
    *,
    max_rank: int | None = None,
    max_queries: int = DEFAULT_BUDGET,
    progress: Callable[[int], object] | None = None,
    rng: np.random.Generator | int | None = 0,
) -> Recovery:
    """Find the heads of one attention sublayer, from float64 answers to inputs of our choice.

    Args:
        fn: Takes a (B, N, d) array. It returns a number for each sequence, a vector for each
            sequence, or a vector for each token. A float64 torch module will do.
        max_rank: A bound on each head's rank, such as the head size. It saves queries.
        max_queries: `fn` is never given more sequences than this.
        progress: Called after each batch with the number of queries so far.

    Raises:
        NotIdentifiable: it is not plain attention, is not deterministic, returns NaN, has heads
            with proportional W, or has a rank above `max_rank`.
        PrecisionLost: its answers are coarser than float64.
        NotConverged: the budget ran out, or no model passed its verification.
    """
    d, rank = whole_number(d, "d", 1, MAX_WIDTH), checked_rank(max_rank)
    ask = _LastToken(BlackBox(fn), whole_number(max_queries, "max_queries", 1, 2**62), progress)
    rng = np.random.default_rng(rng)

    # Scores are the same for every output, so one random mix of the outputs reveals them.
    (offset,) = ask(np.zeros((1, 1, d)))
    readout = rng.standard_normal(np.shape(offset))
    mixed = Oracle(lambda X: ask(X) @ readout if readout.ndim else ask(X), d)
    heads = find_heads(mixed, rank, rng, may_have_biases=True)
    if readout.ndim:
        matrices = read_value_matrices(lambda X: ask(X) - offset, d, [W for W, _ in heads], rng)
        heads = [(W, M) for (W, _), M in zip(heads, matrices, strict=True)]

    fresh = [X for X, _ in fresh_queries(heads, d, 4, rng)]
    answers = [ask(X) - offset for X in fresh]
    misfits = [y - outputs(heads, X) for X, y in zip(fresh, answers, strict=True)]
    residual = float(np.linalg.norm(misfits) / (np.linalg.norm(answers) or 1))
    if not residual <= WORST_RESIDUAL:
        raise NotConverged(f"the recovered layer is off by {residual:.0e} on fresh queries")
    biases = [W[:, d] if W.shape[1] > d else np.zeros(d) for W, _ in heads]
    return Recovery([(W[:, :d], v) for W, v in heads], biases, offset, ask.box.queries, residual)


@dataclass
class _LastToken:
    """The function's output at the last token, within a budget."""

    box: BlackBox
    budget: int
    progress: Callable[[int], object] | None

    def __call__(self, X: Array) -> Array:
        if self.box.queries + len(X) > self.budget:
            raise NotConverged(
                f"the budget of {self.budget:,} queries ran out: raise max_queries, or "
                "give max_rank"
            )
        Y = self.box(X)
        if not 1 <= Y.ndim <= 3 or Y.shape[: max(1, Y.ndim - 1)] != X.shape[: max(1, Y.ndim - 1)]:
            raise ValueError(
                f"fn returned shape {Y.shape} for a batch of shape {X.shape}; expected (B,), "
                "(B, outputs) or (B, N, outputs)"
            )
        if self.box.dtype != "float64":
            raise PrecisionLost(
                f"fn works in {self.box.dtype}, which has too few digits: use float64"
            )
        Y = Y[:, -1] if Y.ndim == 3 else Y
        if not np.isfinite(Y).all():
            raise NotIdentifiable(
                f"fn returned NaN or infinity for tokens with entries up to {abs(X).max():.0e}"
                + ": does its softmax subtract the highest score?" * bool(abs(X).max() > 100)
            )
        if self.progress:
            self.progress(self.box.queries)
        return Y
