"""How far a result is from the truth."""

from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np
import scipy.linalg

from attention_claims.contract import Array, Head, Real
from attention_claims.contract.functions import FUNCTIONS
from attention_claims.contract.numbers import as_mpf, precision
from attention_claims.harness.instances.draw import derived_seed
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Attention, Transformer

RELATIVE = "relative error"
IN_W = "error in W"
IN_V = "error in v"
MISCOUNT = "heads too many or too few"
FRESH = "error on fresh inputs"

PARALLEL = 1e-4
"""Hidden units at a smaller angle count as one. The instances keep true units far wider apart."""


def ten_to(exponent: float) -> Real:
    """A bound that may be far below what float64 can hold."""
    return mpmath.mpf(10) ** exponent


def norm(x: Any) -> Real:
    """The Euclidean or Frobenius norm, safe from overflow."""
    x = np.asarray(x).ravel()
    if x.dtype == object:
        return mpmath.sqrt(mpmath.fsum(x, squared=True))
    return float(scipy.linalg.norm(x, check_finite=False)) if x.size else 0.0


def relative_error(found: Array, true: Array) -> Real:
    """‖found − true‖/‖true‖, or the absolute error where the truth is 0."""
    return norm(found - true) / (norm(true) or 1)


def head_error(found: Head, true: Head) -> Real:
    """The worse of the relative errors in W and in v."""
    return max(relative_error(found[0], true[0]), relative_error(found[1], true[1]))


def errors(instance: Instance, result: Any) -> dict[str, Real]:
    """Every measure of a well-formed result's error, by name."""
    with precision(instance.digits and instance.digits + 10):
        return _MEASURES[FUNCTIONS[instance.function].returns](instance, result)


def _number(instance: Instance, result: Real) -> dict[str, Real]:
    error = abs(result - instance.expected)
    if instance.function != "attention":
        return {"error": error}
    # F is a sum that may cancel, so rounding is relative to its terms.
    X, heads = abs(as_mpf(instance.arguments["X"])), instance.arguments["heads"]
    return {RELATIVE: error / (sum((X @ abs(v)).max() for _, v in heads) or 1)}


def _matrix(instance: Instance, result: Array) -> dict[str, Real]:
    return {RELATIVE: relative_error(result, instance.expected)}


def true_heads(instance: Instance) -> list[Head]:
    """The heads that a learner can be asked to return."""
    model, row = instance.model, FUNCTIONS[instance.function]
    assert isinstance(model, Attention)
    heads = (model.canonical() if row.canonical else model).heads
    return [(W, v / norm(v)) for W, v in heads] if row.labels else heads


def assignment(costs: list[list[Real]]) -> list[int]:
    """For each row, its column in the cheapest one-to-one matching."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    # Logarithms keep errors apart that float64 would round to 0.
    logarithms = [[float(max(mpmath.log(min(cost, 1e9)), -1e6)) for cost in row] for row in costs]
    return list(linear_sum_assignment(logarithms)[1]) if costs else []


def _head(instance: Instance, result: Head) -> dict[str, Real]:
    (true,) = true_heads(instance)
    return {
        RELATIVE: head_error(result, true),
        IN_W: norm(result[0] - true[0]),
        IN_V: norm(result[1] - true[1]),
    }


def _heads(instance: Instance, result: list[Head]) -> dict[str, Real]:
    truth = true_heads(instance)
    if len(result) != len(truth):
        return {MISCOUNT: abs(len(result) - len(truth)), RELATIVE: mpmath.inf}
    costs = [[head_error(found, true) for found in result] for true in truth]
    matched = (row[column] for row, column in zip(costs, assignment(costs), strict=True))
    return {MISCOUNT: 0, RELATIVE: max(matched, default=0.0)}


def _transformer(instance: Instance, found: Transformer) -> dict[str, Real]:
    """By canonical form, which is the W_h, the odd part A·w and the even part's units."""
    true = instance.model
    assert isinstance(true, Transformer)
    if len(found.W) != len(true.W):
        return {MISCOUNT: abs(len(found.W) - len(true.W)), RELATIVE: mpmath.inf, FRESH: mpmath.inf}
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


def _even_gap(A: Array, w: Array, true_A: Array, true_w: Array) -> Real:
    """Bounds the gap between two functions Σ_k w_k·|a_k·z| on unit z, relative to the true size.

    It does not depend on the order, the scale or the direction of the units, nor on how they are
    split or cancelled.
    """
    columns = np.concatenate([true_A, A], axis=2).reshape(-1, len(true_w) + len(w)).T
    weights = [weight * norm(a) for weight, a in zip([*-true_w, *w], columns, strict=True)]
    directions: list[Array] = []
    totals: list[Real] = []
    gap = 0
    for weight, a in zip(weights, columns, strict=True):
        if weight == 0:
            continue
        a = a / norm(a)
        angles = [min(norm(a - known), norm(a + known)) for known in directions]
        if min(angles, default=1) < PARALLEL:
            totals[angles.index(min(angles))] += weight
            gap += abs(weight) * min(angles)
        else:
            directions.append(a)
            totals.append(weight)
    return (gap + sum(map(abs, totals))) / sum(map(abs, weights[: len(true_w)]))


_MEASURES: dict[str, Callable[[Instance, Any], dict[str, Real]]] = {
    "number": _number,
    "matrix": _matrix,
    "head": _head,
    "heads": _heads,
    "transformer": _transformer,
    "multi-head transformer": _transformer,
}
