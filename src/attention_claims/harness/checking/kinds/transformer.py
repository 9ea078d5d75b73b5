"""A one-layer Transformer, with one head or several."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import mpmath
import numpy as np

from attention_claims.contract import Array, Real
from attention_claims.harness.checking.distance import (
    FRESH,
    MISCOUNT,
    RELATIVE,
    assignment,
    norm,
    relative_error,
)
from attention_claims.harness.checking.kinds.base import Bounds, Kind, array_of, items, parts
from attention_claims.harness.checking.kinds.mistakes import in_array, miscount
from attention_claims.harness.instances.draw import derived_seed
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Transformer


class OneHeadTransformer(Kind):
    name, shape = "transformer", "(W, A, w), of shapes (d, d), (d, m) and (m,)"

    def parse(self, instance: Instance, raw: Any) -> Transformer:
        W, A, w = parts(raw, "a Transformer (W, A, w)", "WAw")
        d, units, heads = instance.arguments["d"], len(items(w, "a vector w")), self._head_axis(W)
        if units > instance.arguments.get("max_units", units) + 2:
            raise ValueError(f"there are {units} units, but max_units + 2 is the most allowed")
        return Transformer(
            array_of(instance, W, "W", (*heads, d, d)).reshape(-1, d, d),
            array_of(instance, A, "A", (*heads, d, units)).reshape(*heads or (1,), d, units),
            array_of(instance, w, "w", (units,)),
        )

    def errors(self, instance: Instance, result: Transformer) -> dict[str, Real]:
        """By canonical form, which is the W_h, the odd part A·w and the even part's units."""
        found, true = result, _model(instance)
        if len(found.W) != len(true.W):
            return {
                MISCOUNT: abs(len(found.W) - len(true.W)),
                RELATIVE: mpmath.inf,
                FRESH: mpmath.inf,
            }
        costs = [[relative_error(W, true_W) for W in found.W] for true_W in true.W]
        order = assignment(costs)
        in_form = max(
            *(row[column] for row, column in zip(costs, order, strict=True)),
            relative_error(found.A[order] @ found.w, true.A @ true.w),
            _even_gap(found.A[order], found.w, true.A, true.w),
        )

        rng = np.random.default_rng(derived_seed("fresh inputs", instance.seed))
        scale = max(1.0, *(float(norm(W)) for W in true.W)) ** -0.5  # so that no score saturates
        fresh = [rng.standard_normal((8, length, true.d)) * scale for length in (1, 2, 3, 8)]
        ours, theirs = (
            np.concatenate([model.function(instance.digits)(X) for X in fresh])
            for model in (found, true)
        )
        return {MISCOUNT: 0, RELATIVE: in_form, FRESH: relative_error(ours, theirs)}

    def bounds(self, accuracy: Real) -> Bounds:
        return {RELATIVE: accuracy, FRESH: accuracy}

    def mistakes(self, instance: Instance, result: Transformer, tolerance: float) -> Iterator[str]:
        found, true = result.W.astype(float), _model(instance).W.astype(float)
        if len(found) != len(true):
            yield miscount(instance, len(found), len(true))
            return
        yield from in_array("W", found, true, tolerance)
        if all(min(relative_error(W, T) for W in found) < tolerance for T in true):
            yield "W is right, but the feed-forward net (A, w) is wrong, or out of step with W"

    def _head_axis(self, W: Any) -> tuple[int, ...]:
        return ()


class MultiHeadTransformer(OneHeadTransformer):
    name, shape = "multi-head transformer", "(W, A, w), of shapes (H, d, d), (H, d, m) and (m,)"

    def bounds(self, accuracy: Real) -> Bounds:
        return {MISCOUNT: 0, **super().bounds(accuracy)}

    def _head_axis(self, W: Any) -> tuple[int, ...]:
        return (len(items(W, "a W for each head")),)


def _model(instance: Instance) -> Transformer:
    assert isinstance(instance.model, Transformer)
    return instance.model


def _even_gap(A: Array, w: Array, true_A: Array, true_w: Array) -> Real:
    """Bounds the gap between two functions Σ_k w_k·|a_k·z| on unit z, relative to the true size.

    It does not depend on the order, the scale or the direction of the units, nor on how they are
    split or cancelled.
    """
    columns = np.concatenate([true_A, A], axis=2).reshape(-1, len(true_w) + len(w)).T
    weights = [weight * norm(a) for weight, a in zip([*-true_w, *w], columns, strict=True)]
    lines = {k: a / norm(a) for k, a in enumerate(columns) if weights[k]}
    size, gap = sum(map(abs, weights[: len(true_w)])), 0
    angles = [
        (min(norm(a - b), norm(a + b)), i, j) for (i, a), (j, b) in combinations(lines.items(), 2)
    ]
    # Turning a unit onto another costs its weight times the angle. The nearest pairs go first.
    for angle, *pair in sorted(angles):
        if all(k in lines for k in pair):
            light, heavy = sorted(pair, key=lambda k: abs(weights[k]))
            gap += abs(weights[light]) * angle
            weights[heavy] += weights[light]
            del lines[light]
    return (gap + sum(abs(weights[k]) for k in lines)) / size
