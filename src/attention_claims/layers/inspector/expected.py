"""What a function is compared with: a layer whose weights we have, or any other function."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.callables import UNITS, rounded
from attention_claims.layers.inspector.inspected import is_half
from attention_claims.layers.inspector.tolerance import Rounding, with_rounding
from attention_claims.layers.inspector.variant import Variant
from attention_claims.layers.layer import AttentionLayer

Function = Callable[[Array], Array]

ORDINARY = 1.5
"""The usual size of the scores: neither flat, nor so sharp that one key has all the weight."""


def norms(Y: Array) -> Array:
    """Of each token."""
    return np.asarray(np.sqrt(np.einsum("...d,...d->...", Y, Y)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Expected:
    """The outputs to expect, and how far rounding may move them.

    Attributes:
        dtype: The type whose rounding is allowed for.
        offset: The output for a token of zeros, which says nothing about the attention.
        token_scale: Gaussian tokens of this size give ordinary scores.
        scores_grow: False if, as with QK-norm, larger tokens do not give larger scores.
    """

    dtype: str
    offset: Array
    token_scale: float
    scores_grow: bool

    def __call__(self, X: Array, rows: Array) -> Array:
        """The outputs at these positions."""
        raise NotImplementedError

    def loss(self, X: Array, rows: Array, exact: Array, rng: np.random.Generator) -> Array:
        """How far one run with enlarged rounding errors moves each of those outputs."""
        raise NotImplementedError

    def tokens(self, batch: int, length: int, size: float, rng: np.random.Generator) -> Array:
        """An input with scores of about `size`."""
        X = rng.standard_normal((batch, length, len(self.offset)))
        return rounded(X * self._spread(size), self.dtype)

    def sized(self, *sizes: float) -> str:
        """One size, or a range, in words."""
        numbers = sizes if self.scores_grow else map(self._spread, sizes)
        what = "scores" if self.scores_grow else "token entries"
        shown = [format(float(f"{number:.2g}"), "g") for number in numbers]
        return f"{what} of about {' to '.join(shown)}"

    def _spread(self, size: float) -> float:
        return float(self.token_scale * np.sqrt(size / ORDINARY))


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpectedLayer(Expected):
    variant: Variant
    upcasts: bool
    angle_type: str = "float32"

    def __call__(self, X: Array, rows: Array) -> Array:
        return self.variant(X, rows)

    def loss(self, X: Array, rows: Array, exact: Array, rng: np.random.Generator) -> Array:
        rounding = Rounding(self.dtype, max(X.shape[1:]), rng)
        rough = with_rounding(self.variant, rounding, self.angle_type, self.upcasts)
        return norms(rough(X, rows) - exact)


def expected_layer(layer: AttentionLayer, dtype: str) -> ExpectedLayer:
    Q = layer.q.reshape(layer.num_heads, -1, layer.d)
    K = layer.k.reshape(layer.kv_heads, -1, layer.d)
    # The root mean square of the scores of standard Gaussian tokens, without the biases.
    usual = layer.score_scale * np.sqrt(((Q @ Q.mT) * (K @ K.mT)[layer.kv_head_of]).sum() / len(Q))
    variant, grows = Variant(layer), layer.q_norm is None and layer.k_norm is None
    return ExpectedLayer(
        variant=variant,
        dtype=dtype,
        offset=np.nan_to_num(variant(np.zeros((1, 1, layer.d)))[0, 0]),
        token_scale=float(np.sqrt(ORDINARY / (usual or 1))),
        scores_grow=grows,
        upcasts=bool(layer.rope) or not grows,  # as Llama's code does, and all that follows it
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpectedFunction(Expected):
    """We cannot reach its steps, so all their errors go into its input and its output."""

    fn: Function
    has_positions: bool

    def __call__(self, X: Array, rows: Array) -> Array:
        return self.fn(X)[:, rows]

    def loss(self, X: Array, rows: Array, exact: Array, rng: np.random.Generator) -> Array:
        rounding = Rounding(self.dtype, max(X.shape[1:]), rng)
        # About 7 roundings lie between a token and its scores' weights, and 4 after them.
        errors = rounding(X, 7) - X
        if self.has_positions:  # a float32 angle's error grows with the position
            growth = 4 * UNITS["float32"] * np.arange(1, X.shape[1] + 1)[:, None]
            errors += X * rounding.noise(X.shape) * growth
        # The second run's errors are enlarged afterwards, and with them the function's own.
        runs = [gain * (self(X + errors / gain, rows) - exact) for gain in (1, 3)]
        through_input = np.maximum(*map(norms, runs))
        return np.asarray(np.hypot(through_input, norms(rounding(exact, 4) - exact)))


def expected_function(
    fn: Function, d: int, dtype: str, rng: np.random.Generator
) -> ExpectedFunction:
    offset = np.nan_to_num(fn(np.zeros((2, 1, d)))[0, 0])
    X = rounded(rng.standard_normal((2, 8, d)), "bfloat16")
    scale = _token_scale(fn, X, offset, UNITS[dtype])
    X = rounded(X * (scale or 1), dtype)
    last, exchanged = (fn(X[:, order])[:, -1] for order in ([0, 1, 2, 3, 4], [3, 2, 1, 0, 4]))
    # Summing in another order moves an output by a few units, and positions by far more.
    noise = UNITS[dtype] * (8 if is_half(dtype) else 1000)
    return ExpectedFunction(
        fn=fn,
        dtype=dtype,
        offset=offset,
        token_scale=scale or 1.0,
        scores_grow=scale is not None,
        has_positions=bool(abs(exchanged - last).max() > noise * abs(last).max()),
    )


def _token_scale(fn: Function, X: Array, offset: Array, unit: float) -> float | None:
    """Attention is linear while its scores are small. None if it never starts to bend.

    Halving tokens whose scores have the size s < 1 misses half the output by about s/2 of it.
    """
    scales = 2.0 ** np.arange(-8, 7)
    with np.errstate(all="ignore"):
        Y = np.array([(fn(X * scale) - offset).ravel() for scale in scales])
        floor = 50 * unit * np.linalg.norm(offset) * np.sqrt(X[..., 0].size)  # above its rounding
        bends = np.nan_to_num(norms(Y[1:] - 2 * Y[:-1]) / (norms(Y[1:]) + floor))
    bent = int(np.argmax(bends > 0.25))
    if bent == 0 or not bends[bent - 1] > 0:
        return None
    share = np.log(0.25 / bends[bent - 1]) / np.log(bends[bent] / bends[bent - 1])
    return float(scales[bent] * 2**share * np.sqrt(ORDINARY / 0.5))
