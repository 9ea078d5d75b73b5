"""The steps in their order, with another attempt whenever one of them fails."""

import numpy as np

from attention_claims.contract import Head, NotConverged, NotIdentifiable, Oracle, Real
from attention_claims.contract.numbers import whole_number

from ...arithmetic import working_precision
from .anchor import anchors, has_shared_step, steepest
from .plateaus import plateau_gradients
from .polish import polished
from .probe import Probe, Retry
from .scores import read_matrix
from .staircase import best_staircases
from .verify import verify

ATTEMPTS = 5


def learn_multi_head_by_saturation(
    oracle: Oracle,
    *,
    max_rank: int | None = None,
    d: int | None = None,
    rng: np.random.Generator | None = None,
    norm_bound: Real | None = None,
) -> list[Head]:
    """Return the canonical heads, in float64 and verified on fresh queries, or refuse.

    It measures its own scales, so `norm_bound` is not used.

    Raises:
        NotIdentifiable: two W are proportional, a rank is above `max_rank`, d = 1, or the function
            is not attention.
        PrecisionLost: the answers are coarser than float64.
        NotConverged: no attempt passed its verification.
    """
    with working_precision(oracle, d):
        rank, rng = checked_rank(max_rank), np.random.default_rng(rng)
        return find_heads(oracle, rank, rng, may_have_biases=False)


def checked_rank(max_rank: int | None) -> int | None:
    """A caller's `max_rank`, as `find_heads` takes it."""
    return None if max_rank is None else whole_number(max_rank, "max_rank", 1, 2**31)


def find_heads(
    oracle: Oracle, max_rank: int | None, rng: np.random.Generator, *, may_have_biases: bool
) -> list[Head]:
    """The verified heads. If there is a query bias c, each head's matrix is [W c]."""
    probe = Probe(oracle, rng, may_have_biases)
    for _ in range(ATTEMPTS):
        try:
            heads = polished(probe, _attempt(probe, max_rank, rng), rng)
            verify(probe, heads, rng)
        except Retry as trouble:
            last_trouble = trouble
        else:
            _require_rank(heads, max_rank)
            return heads
    if any(has_shared_step(probe, best_staircases(probe, rng)[0]) for _ in range(3)):
        raise NotIdentifiable(
            "a step is not the sigmoid of one head: two W are proportional, heads are too close or "
            "too weak for float64, or the function is not softmax attention"
        )
    raise NotConverged(
        f"{ATTEMPTS} attempts failed, the last because {last_trouble}. Some heads may be too weak "
        "or too close for float64, or the function may not be plain attention"
    )


def _require_rank(heads: list[Head], max_rank: int | None) -> None:
    """The spare columns can carry a slightly higher rank through, but the caller was mistaken."""
    for W, _ in heads if max_rank else ():
        if (rank := np.linalg.matrix_rank(W[:, : len(W)], rtol=1e-5)) > max_rank:
            raise NotIdentifiable(f"a head has rank {rank}, which is above max_rank")


def _attempt(probe: Probe, max_rank: int | None, rng: np.random.Generator) -> list[Head]:
    stairs, slopes = steepest(probe, best_staircases(probe, rng))
    gradients, error = plateau_gradients(probe, stairs, rng)
    heads = [
        (read_matrix(anchor, max_rank, rng), anchor.v)
        for anchor in anchors(probe, stairs, slopes, gradients)
    ]
    # A head with W = 0 makes no step, but its v is still part of V.
    rest = probe.V - sum(v for _, v in heads)
    if np.linalg.norm(rest) > error:
        heads.append((np.zeros((probe.d, probe.width)), rest))
    return heads
