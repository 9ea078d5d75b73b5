"""One-layer Transformers, TF(X) = w · ReLU(Σ_h A_hᵀ z_h) (A, §4.1; B, v3 Theorem 5.3)."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from attention_claims.contract import (
    Array,
    NotConverged,
    NotIdentifiable,
    Oracle,
    PrecisionLost,
    Real,
    Weights,
)
from attention_claims.contract.numbers import whole_number

from .arithmetic import cast, rounding_unit, short, working_precision
from .feed_forward import NotLinear, Walk
from .multi_head import recover_heads
from .single_head import learn_single_head
from .textbook.feed_forward import STOPS

MAX_UNITS = 1024
WALKS = 6

WORST_NOISE = 1e-12
"""The walk takes differences of nearby answers, so it needs them this accurate."""

HIDDEN = "A·w = 0, as far as the answers show, so TF(X) − TF(−X) vanishes and does not reveal W"


class OddPart(Oracle):
    """X ↦ TF(X) − TF(−X), at two queries each: the attention model with v_h = A_h·w."""

    _takes_float64 = True

    def __init__(self, whole: Oracle) -> None:
        def difference(X: Array) -> Array:
            plus, minus = whole(X), whole(-X)
            # The difference may be small, but it carries the rounding of both terms.
            rounding = 4 * rounding_unit(whole) * max(abs(plus).max(), abs(minus).max())
            self._tolerance = max(self._tolerance, 2 * whole.tolerance + rounding)
            return np.asarray(plus - minus)

        super().__init__(difference, whole.d, digits=whole.digits, tolerance=2 * whole.tolerance)


def learn_transformer(
    oracle: Oracle,
    *,
    max_units: int,
    d: int | None = None,
    rng: np.random.Generator | None = None,
    norm_bound: Real | None = None,
) -> Weights:
    """Return (W, A, w), of shapes (d, d), (d, m) and (m,), that compute the same function.

    W takes the first 2(d + d²) queries. m is at most `max_units` + 2.

    Units whose jumps add up to 0 show only in the wedge between them. Every query may miss a wedge
    that is thinner than about 0.5 radians, and the result then lacks those units.

    Raises:
        NotIdentifiable: A·w = 0, or there are more than `max_units` units.
        PrecisionLost: a score saturates, `norm_bound` is far too loose, or the answers are noisy.
        NotConverged: no walk gave a net that agrees with fresh queries.
    """
    with working_precision(oracle, d):
        whole_number(max_units, "max_units", 1, MAX_UNITS)
        odd, rng = OddPart(oracle), np.random.default_rng(rng)
        with _odd_part_must_show(odd, rng):
            W, _ = learn_single_head(odd, norm_bound=norm_bound)
        A, w = _feed_forward(oracle, [W], 0, max_units, rng)
        return W, A, w


def learn_multi_head_transformer(
    oracle: Oracle,
    *,
    max_heads: int,
    max_units: int,
    d: int | None = None,
    rng: np.random.Generator | None = None,
    norm_bound: Real | None = None,
) -> Weights:
    """Return (W, A, w), of shapes (H, d, d), (H, d, m) and (m,), that compute the same function.

    The W_h take the first 2(4Hd² − 2H + 1) queries. It refuses as `learn_multi_head` and
    `learn_transformer` do, and where the textbook's walk fails since all units switch together.
    A head with A_h·w = 0 is refused once a fresh query shows it. If it acts only in a thin wedge,
    every query may miss it.
    """
    with working_precision(oracle, d) as d:
        rng = np.random.default_rng(rng)
        whole_number(max_units, "max_units", 1, MAX_UNITS)
        odd = OddPart(oracle)
        with _odd_part_must_show(odd, rng):
            heads, error = recover_heads(odd, max_heads, norm_bound, rng, stable=False)
        if not heads:
            raise NotIdentifiable(HIDDEN)
        Ws = [W for W, _ in heads]
        A, w = _feed_forward(oracle, Ws, error, max_units, rng)
        return np.array(Ws), A.reshape(len(Ws), d, -1), w


@contextmanager
def _odd_part_must_show(odd: OddPart, rng: np.random.Generator) -> Iterator[None]:
    """Name the cause when a learner has refused because it was shown rounding error alone."""
    try:
        yield
    except (NotIdentifiable, PrecisionLost):
        if abs(odd(rng.standard_normal((32, 2, odd.d)))).max() <= odd.tolerance:
            raise NotIdentifiable(HIDDEN) from None
        raise


def _feed_forward(
    oracle: Oracle, Ws: list[Array], score_error: Real, max_units: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Walk until two walks find as many units, and the net agrees with fresh queries."""
    rounding = 8 * rounding_unit(oracle)
    error = rounding + cast(oracle, score_error)
    noise = rounding if len(Ws) == 1 else error  # one head is walked with one token, without W
    if noise > WORST_NOISE:
        raise PrecisionLost(f"z is known to {short(noise)}, but the walk needs {WORST_NOISE}")

    # Two kinks that fall together look like one unit, and fresh queries can miss the thin wedge
    # between them. They will not fall together on a second circle too.
    counts, trouble = set[int](), "no two walks found the same number of units"
    assumed, stops = noise, np.empty(0)
    Z, y = np.empty((0, len(Ws) * oracle.d)), np.empty(0)
    for _ in range(WALKS):
        walk = Walk(oracle, Ws, assumed, max_units, rng)
        try:
            A, w = walk.net(stops)
        except NotConverged as failure:
            trouble = str(failure)
            # Units that cancel leave more rounding, but to assume too much hides a faint unit.
            assumed = min(1000 * assumed, WORST_NOISE) if isinstance(failure, NotLinear) else noise
            continue
        # Earlier walks' queries are kept, or a net that one of them refuted could pass next time.
        for X in [walk.tokens(4, length) for length in (1, 2, 3, 5)]:
            Z, y = np.concatenate([Z, walk.z(X)]), np.concatenate([y, oracle(X)])
        ours = np.maximum(Z @ A, 0) @ w
        count = sum(map(walk.matters, A.T[:-2]))  # a fainter unit may show on one circle only
        if abs(ours - y).max() > abs(y).max() * error**0.5:  # half of the digits must agree
            trouble = "the net that was found disagrees with fresh queries"
            stops = STOPS[1:-1]  # the walk may have stepped over jumps that add up to 0
        elif count == max(counts, default=None):
            return A, w
        else:
            counts.add(count)
    raise NotConverged(
        f"{trouble}: a head may have A_h·w = 0, two units may be almost parallel or always "
        "switch together, there may be too many units for the answers' digits (float64 tells about "
        "50 apart), or the function may not be a one-layer Transformer without biases"
    )
