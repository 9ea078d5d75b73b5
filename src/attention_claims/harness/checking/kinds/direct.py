"""What the functions that are called directly return. The instance holds the right result."""

import math
from collections.abc import Iterator
from typing import Any

from attention_claims.contract import Array, Real
from attention_claims.harness.checking.distance import ABSOLUTE, RELATIVE, relative_error
from attention_claims.harness.checking.kinds.base import (
    Bounds,
    Kind,
    array_of,
)
from attention_claims.harness.checking.kinds.mistakes import in_array
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Attention


class Number(Kind):
    name, shape = "number", "a number"

    def parse(self, instance: Instance, raw: Any) -> Real:
        return array_of(instance, raw, "the result", ()).item()

    def errors(self, instance: Instance, result: Real) -> dict[str, Real]:
        return {ABSOLUTE: abs(result - instance.expected)}

    def bounds(self, accuracy: Real) -> Bounds:
        return {ABSOLUTE: accuracy}


class ModelOutput(Number):
    """F(X), for the arguments `X` and `heads`."""

    name = "model output"

    def errors(self, instance: Instance, result: Real) -> dict[str, Real]:
        # F is a sum that may cancel, so rounding is relative to its terms.
        X, heads = abs(instance.arguments["X"]), instance.arguments["heads"]
        size = sum((X @ abs(v)).max() for _, v in heads) or 1
        return {RELATIVE: abs(result - instance.expected) / size}

    def bounds(self, accuracy: Real) -> Bounds:
        return {RELATIVE: accuracy}

    def mistakes(self, instance: Instance, result: Real, tolerance: float) -> Iterator[str]:
        X, model = instance.arguments["X"].astype(float), Attention.of(instance.arguments["heads"])
        W, v, root = model.W, model.v, math.sqrt(model.d)
        tolerance = min(tolerance, 1e-6)  # one number could match by chance
        for mistake, wrong in {
            "W is transposed: token i scores x_iᵀ W x_N": Attention(W.mT, v),
            "the scores are divided by √d, which this model does not do": Attention(W / root, v),
            "the scores are multiplied by √d": Attention(W * root, v),
            "the scores have the wrong sign": Attention(-W, v),
            "the result has the wrong sign": Attention(W, -v),
            "the heads are averaged, where they should be added": Attention(W, v / len(v)),
            "only the first head is used": Attention(W[:1], v[:1]),
        }.items():
            if math.isclose(result, wrong.function()(X[None])[0], rel_tol=tolerance):
                yield mistake


class Matrix(Kind):
    name, shape = "matrix", "W"

    def parse(self, instance: Instance, raw: Any) -> Array:
        return array_of(instance, raw, "W", instance.expected.shape)

    def errors(self, instance: Instance, result: Array) -> dict[str, Real]:
        return {RELATIVE: relative_error(result, instance.expected)}

    def mistakes(self, instance: Instance, result: Array, tolerance: float) -> Iterator[str]:
        return in_array("W", result[None], instance.expected[None], tolerance)
