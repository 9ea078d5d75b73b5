"""Step 1: compare, on inputs that are chosen to expose faults."""

from dataclasses import dataclass

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.callables import UNITS, BlackBox, rounded
from attention_claims.layers.inspector.tolerance import excess, prediction
from attention_claims.layers.inspector.variant import Variant

LENGTHS = (1, 2, 3, 7, 16, 17, 32, 63, 64, 65, 128, 129)
"""One token tests the value path alone, two the scores, and the rest the edges of tiles."""

ORDINARY = 1.5
SIZES = (0.05, 6, 30, 1e3, 1e5, 1e7, 1e11)
"""Other typical sizes of the scores. The largest overcomes a mask filled with −1e9."""

LARGEST_IN_FLOAT16 = 300
"""Beyond this a correct layer may overflow, since float16 ends at 65,504."""

LONGEST_WINDOW = 1024


class Inspected:
    """The function under inspection, and the number type that its outputs show."""

    def __init__(self, box: BlackBox, d: int, rng: np.random.Generator) -> None:
        self.box, self.d = box, d
        Y = self(rounded(rng.standard_normal((4, 5, d)), "bfloat16"))
        values = np.unique(abs(Y[np.isfinite(Y)]))
        # A wrapper may have widened the type, but the digits that it lacked stay 0.
        with np.errstate(over="ignore"):
            narrow = [t for t in UNITS if len(values) > 8 and (rounded(values, t) == values).all()]
        is_half = box.dtype.endswith("16")
        self.dtype = box.dtype if is_half else max([box.dtype, *narrow], key=UNITS.__getitem__)

    def __call__(self, X: Array) -> Array:
        Y = self.box(X)
        if Y.shape != X.shape:
            raise ValueError(
                f"fn returned shape {Y.shape} for an input of shape {X.shape}; it must map "
                "(B, N, d) to (B, N, d)"
            )
        return Y.copy()  # it may reuse its buffer


@dataclass(frozen=True, eq=False)
class Comparison:
    """One input, with scores of about `size`, and the function's output beside the expected one."""

    X: Array
    size: float
    dtype: str
    observed: Array
    predicted: Array
    allowed: Array

    @property
    def length(self) -> int:
        return int(self.X.shape[1])

    @property
    def passed(self) -> bool:
        return bool(excess(self.observed, self.predicted, self.allowed).max() <= 1)

    def fits(self, variant: Variant, dtype: str | None = None) -> bool:
        predicted = prediction(variant, self.X, dtype or self.dtype, self.X.shape[-1])
        return bool(excess(self.observed, *predicted).max() <= 1)

    def difference(self) -> str:
        """The worst token, in words."""
        worst = np.unravel_index(
            excess(self.observed, self.predicted, self.allowed).argmax(), self.allowed.shape
        )
        where = f"At length {self.length}, with scores of about {self.size:g}, token {worst[1]}"
        if not np.isfinite(self.observed[worst]).all():
            return f"{where} is not finite."
        gap, size = (
            np.linalg.norm(y)
            for y in (self.observed[worst] - self.predicted[worst], self.predicted[worst])
        )
        room = self.allowed[worst]
        return f"{where} is off by {gap:.2g} in a norm of {size:.2g}; rounding explains {room:.1g}."


def run_comparisons(
    inspected: Inspected, variant: Variant, rng: np.random.Generator, largest: float = np.inf
) -> list[Comparison]:
    """Every comparison with scores up to `largest`, the cheapest first."""
    window = variant.window if variant.window and variant.window <= LONGEST_WINDOW else 0
    sizes = SIZES if inspected.dtype != "float16" else {min(s, LARGEST_IN_FLOAT16) for s in SIZES}
    plan = {(length, ORDINARY) for length in (*LENGTHS, window + 2)}
    plan |= {(length, size) for length in (1, 6, 33) for size in sizes if length > 1 or size < 1e4}
    plan.add((window + 2, 30))  # there a few tokens have all of the weight, so one too many shows
    usual, comparisons = _usual_score(variant), []
    for length, size in sorted(comparison for comparison in plan if comparison[1] <= largest):
        batch = 3 if length < 3 else 2  # never the length, or exchanged axes would go unseen
        X = rounded(
            rng.standard_normal((batch, length, inspected.d)) * np.sqrt(size / usual),
            inspected.dtype,
        )
        comparisons.append(
            Comparison(
                X,
                size,
                inspected.dtype,
                inspected(X),
                *prediction(variant, X, inspected.dtype, inspected.d),
            )
        )
    return comparisons


def _usual_score(variant: Variant) -> float:
    """The root mean square of the scores of Gaussian tokens, without the biases."""
    Q = variant.q.reshape(variant.num_heads, -1, variant.q.shape[1])
    K = variant.k.reshape(variant.num_kv_heads, -1, variant.k.shape[1])[variant.groups]
    return float(variant.scale * np.sqrt(((Q @ Q.mT) * (K @ K.mT)).sum() / len(Q))) or 1.0


def first_failure(comparisons: list[Comparison]) -> Comparison:
    """The shortest input that shows a difference, with the most ordinary scores."""
    return min(
        (t for t in comparisons if not t.passed),
        key=lambda t: (t.length, abs(np.log(t.size / ORDINARY))),
    )


def coverage(comparisons: list[Comparison], variant: Variant) -> str:
    lengths, sizes = sorted({t.length for t in comparisons}), [t.size for t in comparisons]
    ordinary = [t for t in comparisons if t.size == ORDINARY]
    shares = [t.allowed / (np.linalg.norm(t.predicted, axis=-1) + 1e-300) for t in ordinary]
    unreached = variant.window and variant.window > LONGEST_WINDOW
    return (
        f"Compared {len(comparisons)} inputs in {comparisons[0].dtype}: lengths "
        f"{', '.join(map(str, lengths))}; "
        f"scores from about {min(sizes):g} to {max(sizes):g}. At ordinary scores the tolerance was "
        f"about {np.median(np.concatenate([s.ravel() for s in shares])):.0e} of each "
        "token's output; "
        "it grows with the scores."
        + f" The window of {variant.window} was not reached."
        * bool(unreached)
    )
