"""`recover`: the heads of a black-box attention layer."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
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
from attention_claims.layers.callables import BlackBox, FunctionRaised
from attention_claims.layers.recovery.value_matrices import read_value_matrices
from attention_claims.reference.beyond.saturation import (
    MAX_WIDTH,
    attention_scores,
    checked_rank,
    find_heads,
    fresh_queries,
    outputs,
)

DEFAULT_BUDGET = 20_000_000

WORST_RESIDUAL = 1e-6

LENGTHS = (9, 32_768)
"""The limits of `max_length`. The learner itself asks for sequences of up to 9 tokens."""

SCORES = (2, 30, 1000)
"""The typical scores of the verification. Trained layers reach tens, and a clip shows above."""


@dataclass(frozen=True, eq=False)
class Recovery:
    """A model of a function's output at the last token. Call it on a batch to predict that.

    It computes `offset + Σ_h softmax(X (W_h x_N + c_h)) · (X v_h)`.

    Attributes:
        heads: Each (W_h, v_h). If the function returns vectors, v_h is a (d, outputs) matrix.
        query_biases: Each c_h.
        offset: What the value and output biases add.
        queries: The sequences that the function was given.
        residual: The relative error of the predictions on fresh, short queries.
        max_length, max_score: The predictions were verified on sequences of up to so many tokens,
            and for every head on scores of up to this size.
    """

    heads: list[Head]
    query_biases: list[Array]
    offset: Any
    queries: int
    residual: float
    max_length: int = 0
    max_score: float = 0.0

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
        return (
            f"Recovery({len(self.heads)} heads, queries={self.queries}, "
            f"residual={self.residual:.1e}, verified up to {self.max_length} tokens and scores of "
            f"{self.max_score:.0f})"
        )


def recover(
    fn: Callable[..., Any],
    d: int,
    *,
    max_rank: int | None = None,
    max_length: int = 512,
    max_queries: int = DEFAULT_BUDGET,
    progress: Callable[[int], object] | None = None,
    rng: np.random.Generator | int | None = 0,
) -> Recovery:
    """Find the heads of one attention sublayer, from float64 answers to inputs of our choice.

    Args:
        fn: Takes a (B, N, d) array. It returns a number for each sequence, a vector for each
            sequence, or a vector for each token. A float64 torch module will do.
        max_rank: A bound on each head's rank, such as the head size. It saves queries.
        max_length: The result is verified up to so many tokens, or as many as `fn` takes.
        max_queries: `fn` is never given more sequences than this.
        progress: Called after each batch with the number of queries so far.

    Raises:
        NotIdentifiable: it is not plain attention, is not deterministic, returns NaN, has heads
            with proportional W, or has a rank above `max_rank`.
        PrecisionLost: its answers are coarser than float64.
        NotConverged: the budget ran out, or no model passed its verification.
    """
    d, rank = whole_number(d, "d", 1, MAX_WIDTH), checked_rank(max_rank)
    max_length = whole_number(max_length, "max_length", *LENGTHS)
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
    reach = _verified_reach(lambda X: ask(X) - offset, heads, d, max_length, rng)
    biases = [W[:, d] if W.shape[1] > d else np.zeros(d) for W, _ in heads]
    heads = [(W[:, :d], v) for W, v in heads]
    return Recovery(heads, biases, offset, ask.box.queries, residual, *reach)


def _verified_reach(
    ask: Callable[[Array], Array],
    heads: list[Head],
    d: int,
    max_length: int,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """How far the heads were verified, in tokens and in scores.

    The learner's own queries are short, and have at most one score that matters. A clip on the
    scores, a window or a position bias can hide from all of them. A floor under the scores shows
    only if all of them are low, which takes many queries of two tokens.
    """
    longest, highest = 0, np.zeros(len(heads))
    for length in sorted({min(n, max_length) for n in (2, LENGTHS[0], 32, 128, max_length)}):
        count = 32 if length == 2 else 8 if length <= 32 else 2
        batches = fresh_queries(heads, d, count, rng, [length])
        for typical, (X, _) in product(SCORES, batches):
            X, is_first = X * np.sqrt(typical / SCORES[0]), typical == SCORES[0]
            try:
                missed = ask(X) - outputs(heads, X)
            except FunctionRaised:
                if not (longest and is_first):
                    raise
                return longest, _least(highest)  # it takes no more tokens
            values = outputs(heads, X[:, :8].reshape(-1, 1, d))  # an average of them may be near 0
            error = np.sqrt(np.mean(missed**2) / (np.mean(values**2) or 1))
            scores = np.array([abs(attention_scores(W, X)).max() for W, _ in heads])
            # An error in W moves a weight by that error times its score, up to saturation.
            if not error <= WORST_RESIDUAL * np.clip(scores.max(initial=0), 1, 10 * SCORES[-1]):
                suspect = (
                    f"a window or a position bias. It holds up to max_length={longest}"
                    if longest and is_first
                    else "a clip or a cap on the scores"
                )
                raise NotConverged(
                    f"the recovered layer is off by {error:.0e} on {length} tokens with scores of "
                    f"about {typical}: suspect {suspect}"
                )
            highest = np.maximum(highest, scores)
        longest = length
    return longest, _least(highest)


def _least(scores: Array) -> float:
    """Among the heads that have any scores."""
    return float(min(scores[scores > 0], default=0))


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
