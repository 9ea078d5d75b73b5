"""Named edge cases. Each is named for what it is, and says which mistake it hunts."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from attention_claims.contract import Array, Head
from attention_claims.contract.numbers import as_mpf, precision
from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.truth.models import Attention

Case = Callable[[Draw], Attention]


def _with_w(W: Callable[[Draw], Array]) -> Case:
    def case(draw: Draw) -> Attention:
        matrix = W(draw)
        return Attention.of([(matrix, draw.vector(len(matrix)))])

    return case


def _with_v(*v: float) -> Case:
    return lambda draw: Attention.of([(draw.matrix(len(v)), v)])


def _wide_range(draw: Draw) -> Array:
    sizes = draw.rng.permutation(np.geomspace(1e-4, 5, 16)).reshape(4, 4)
    return np.asarray(draw.signs(4, 4) * sizes)


SINGLE_HEAD: dict[str, Case] = {
    "d-is-1": lambda draw: draw.head(1),  # a squeezed axis; a need for a second coordinate
    "zero-W": _with_w(lambda draw: np.zeros((3, 3))),  # dividing by ‖W‖
    "asymmetric-W": _with_w(lambda draw: np.triu(draw.matrix(4), 1)),  # Wᵀ, or W + Wᵀ
    "rank-1-W": _with_w(lambda draw: draw.matrix(5, rank=1)),  # inverting W
    "wide-range-W": _with_w(_wide_range),  # rounding small entries away; clipping large ones
    "zeros-in-v": _with_v(0, 0.7, 0, -1.3),  # dividing by v_i
    "one-entry-in-v": _with_v(0, 0, -0.8, 0),  # taking the first or the highest entry as pivot
    "v-sums-to-0": _with_v(1, -1, 0.5, -0.5),  # probing along (1, …, 1)
    "small-v": _with_v(3e-10, -1e-10, 2e-10),  # an absolute threshold for "zero"
    "large-v": _with_v(3e8, -1e8, 2e8),  # assuming ‖v‖ ≤ 1
    "d-is-17": lambda draw: draw.head(17),  # a fixed batch size; a fixed width
}

BEYOND_PLAIN_PROBES: dict[str, Case] = {
    "norm-46": lambda draw: draw.head(4, norm=46),  # a saturated sigmoid
    "norm-1e6": lambda draw: draw.head(4, norm=1e6),
    "norm-1e-9": lambda draw: draw.head(4, norm=1e-9),  # scores lost in rounding
    "tiny-entry-in-v": _with_v(1, 1e-14, -0.5),  # cancellation in y − v_j
}
"""Inside the theorem, but the paper's own probes fail on them in float64."""


def steep_matrix(draw: Draw, d: int, rank: int | None = None) -> Array:
    """Its largest entry is ±20, where a coordinate probe's weight is within 2e-9 of 0 or 1."""
    W = draw.matrix(d, rank=rank)
    return np.asarray(W * (20 / abs(W).max()))


def sign_patterns(draw: Draw, d: int) -> Iterator[Attention]:
    """A head for every pattern of signs and zeros in v ≠ 0. Equal sizes make sums cancel."""
    for v in filter(any, product((-1, 0, 1), repeat=d)):
        yield _with_v(*0.75 * np.array(v))(draw)


def bounded_matrix(draw: Draw, d: int, norm: float, layout: str) -> Array:
    """A matrix of exactly this norm, "spread" over all entries or in "one-entry"."""
    if layout == "spread":
        return draw.matrix(d, norm * (1 - 1e-15))  # so that rounding stays below the bound
    W = np.zeros((d, d))
    W[tuple(draw.rng.integers(d, size=2))] = norm * draw.signs()
    return W


def _heads(build: Callable[[Array, Array], list[Head]], d: int = 2) -> Case:
    """`build` arranges Gaussian matrices W[h] and vectors v[h] into heads."""

    def case(draw: Draw) -> Attention:
        model = draw.heads(d, 4)
        return Attention.of(build(model.W, on_grid(model.v)))

    return case


def on_grid(values: Array) -> Array:
    """Rounded to 20 bits, so that small sums and shares of them are exact."""
    return np.asarray(np.round(values * 2**20) / 2**20)


def exactly_low_rank(draw: Draw, d: int, rank: int) -> Array:
    """Gaussian factors on a grid, so that no rounding in their product raises its rank."""
    return on_grid(draw.normal(d, rank) / d) @ on_grid(draw.normal(rank, d))


MULTI_HEAD: dict[str, Case] = {
    # labelling the heads by their residues
    "equal-v": _heads(lambda W, v: [(W[0], v[0]), (W[1], v[0])]),
    # the same, and wide enough that a guess at the labels is right only once in 6⁴ times
    "three-equal-v": _heads(lambda W, v: [(W[h], v[0]) for h in range(3)], d=5),
    # taking V = 0 for "no heads"; dividing by V
    "v-sums-to-0": _heads(lambda W, v: [(W[0], v[0]), (W[1], -v[0])]),
    # labelling by sorted scores, or by their ratios
    "doubled-W": _heads(lambda W, v: [(W[0], v[0]), (2 * W[0], v[1])]),
    "negated-W": _heads(lambda W, v: [(W[0], v[0]), (-W[0], v[1])]),
    # dropping a head for its W, where only v = 0 allows that
    "one-zero-W": _heads(lambda W, v: [(W[0], v[0]), (0 * W[0], v[1])]),
    # coordinate probes, whose residues vanish
    "sparse-v": _heads(lambda W, v: [(W[0], v[0] * [1, 0]), (W[1], v[1] * [0, 1])]),
    # assuming independent v_h
    "more-heads-than-d": lambda draw: draw.heads(2, 4),
    # needing a bridge
    "d-is-1": lambda draw: draw.heads(1, 2),
    # a singular system, because there are fewer canonical heads than max_heads
    "equal-W-merge": _heads(lambda W, v: [(W[0], v[0]), (W[0], v[0] + v[1] / 8)]),
    "equal-W-cancel": _heads(lambda W, v: [(W[0], v[0]), (W[1], v[1]), (W[0], -v[0])]),
    "one-zero-v": _heads(lambda W, v: [(W[0], v[0]), (W[1], 0 * v[1])]),
    "no-canonical-head": _heads(lambda W, v: [(W[0], v[0]), (W[0], -v[0])]),
}


def orthogonal_heads(
    draw: Draw, d: int, sizes: Sequence[int], digits: int | None = None
) -> tuple[Attention, list[Array]]:
    """Heads in random orthogonal subspaces of these dimensions, and the subspaces' bases."""
    with precision(digits and digits + 5):
        rotation = as_mpf(np.eye(d)) if digits else np.eye(d)
        for normal in draw.normal(d, d):  # reflections are orthogonal in any number type
            normal = as_mpf(normal) if digits else normal
            rotation = rotation - np.outer(rotation @ normal, normal * (2 / (normal @ normal)))
        bases = np.split(rotation, np.cumsum(sizes), axis=1)[:-1]
        W = [P @ draw.matrix(P.shape[1]) @ P.T for P in bases]
        return Attention(np.array(W), np.array([P @ draw.vector(P.shape[1]) for P in bases])), bases


AWKWARD = ("close", "weak", "proportional", "rank-1", "zero-W", "zero-v", "equal-v")


def mixed_heads(draw: Draw) -> tuple[Attention, list[str]]:
    """Two to six Gaussian heads, of which one or two are made awkward, and in which ways.

    Close heads have a relative gap down to 1e-3, and a weak one has ‖v‖ down to 1e-4 of the rest.
    """
    d, count = int(draw.rng.integers(2, 9)), int(draw.rng.integers(2, 7))
    model = draw.heads(d, count)
    W, v = model.W, model.v
    kinds = [str(kind) for kind in draw.rng.choice(AWKWARD, draw.rng.integers(1, 3), replace=False)]
    for kind in kinds:
        h, other = draw.rng.choice(count, 2, replace=False)
        match kind:
            case "close":
                gap = 10 ** draw.rng.uniform(-3, -1) * float(np.linalg.norm(W[other]))
                W[h] = W[other] + draw.matrix(d, gap)
            case "weak":
                v[h] = draw.vector(
                    d, 10 ** draw.rng.uniform(-4, -1) * np.linalg.norm(v, axis=1).max()
                )
            case "proportional":
                W[h] = W[other] * draw.rng.choice([-2, -1, 0.5, 3])
            case "rank-1":
                W[h] = draw.matrix(d, 1, rank=1)
            case "zero-W":
                W[h] = 0
            case "zero-v":
                v[h] = 0
            case "equal-v":
                v[h] = v[other]
    return model, sorted(kinds)
