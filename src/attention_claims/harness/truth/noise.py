"""What an oracle does to the true answers before the learner sees them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from attention_claims.contract import Array, Real
from attention_claims.contract.numbers import as_mpf
from attention_claims.harness.truth.models import BatchFunction
from attention_claims.harness.truth.record import Record

Shape = Callable[[Array, Array, BatchFunction], Array]
"""From the queries, the true answers in units of τ, and the model, to the noise in units of τ."""


def _random(X: Array, y: Array, model: BatchFunction) -> Array:
    # Adding 0.0 makes −0.0 and 0.0 one query.
    digests = (hashlib.sha256(query.tobytes()).digest() for query in X.astype(np.float64) + 0.0)
    return np.array([int.from_bytes(digest[:6]) / 2**47 - 1 for digest in digests])


def _to_grid(X: Array, y: Array, model: BatchFunction) -> Array:
    return np.asarray(1 - (y + 1) % 2)  # rounds the answer to a multiple of 2τ


def _aligned(X: Array, y: Array, model: BatchFunction) -> Array:
    """Shrink the values and push attention to the first token: every score reads too high."""
    first, last = model(X[:, :1]), model(X[:, -1:])
    return np.where(-first > 0 if X.shape[1] == 1 else first - last > 0, 1.0, -1.0)


SHAPES: dict[str, Shape] = {
    "random": _random,
    "all-high": lambda X, y, model: np.ones(len(X)),
    "all-low": lambda X, y, model: -np.ones(len(X)),
    "grid": _to_grid,
    "push-up": _aligned,
    "push-down": lambda X, y, model: -_aligned(X, y, model),
}


class Channel(Record):
    """An oracle of your own. A subclass annotates its constants as fields, and defines `transmit`.

    If it has an attribute `tolerance`, the learner sees that as `oracle.tolerance`.
    """

    def transmit(self, y: Array, rng: np.random.Generator) -> Array:
        """What the learner gets for a batch of true answers. Draw from `rng` alone, to replay."""
        raise NotImplementedError(f"{type(self).__name__} must define transmit(self, y, rng)")

    def around(self, model: BatchFunction, rng: np.random.Generator) -> BatchFunction:
        """The oracle's function. Override this in place of `transmit` to see the queries too."""
        return lambda X: self.transmit(model(X), rng)


@dataclass(frozen=True)
class Noise(Channel):
    """Noise of size at most `tolerance`, in one of the `SHAPES`. A repeated query gets the same.

    For example, `Noise("all-high", 1e-3)` adds 0.001 to every answer. With an `excess` above 1,
    the noise is that many times larger than the oracle says.
    """

    shape: str
    tolerance: Real
    excess: float = 1

    def __post_init__(self) -> None:
        # A subclass that adds the noise itself may call its shape anything.
        if self.shape not in SHAPES and type(self).added_to is Noise.added_to:
            raise ValueError(f"unknown noise shape {self.shape!r}. Shapes: {', '.join(SHAPES)}")

    def around(self, model: BatchFunction, rng: np.random.Generator) -> BatchFunction:
        return self.added_to(model)

    def added_to(self, model: BatchFunction) -> BatchFunction:
        """The batch function `model`, with this noise on its answers."""

        def noisy(X: Array) -> Array:
            y, size = model(X), self.tolerance * self.excess if self.excess != 1 else self.tolerance
            if not size:
                return y
            units = SHAPES[self.shape](X, y / size, model)
            return np.asarray(y + (as_mpf(units) if y.dtype == object else units) * size)

        return noisy
