"""One head, and several."""

from collections.abc import Iterator, Mapping
from typing import Any

import mpmath
import numpy as np

from attention_claims.contract import Head, Real
from attention_claims.harness.checking.distance import (
    IN_V,
    IN_W,
    MISCOUNT,
    RELATIVE,
    assignment,
    head_error,
    norm,
    relative_error,
)
from attention_claims.harness.checking.kinds.base import (
    Bounds,
    Kind,
    array_of,
    items,
    parts,
)
from attention_claims.harness.checking.kinds.mistakes import PLAINLY_WRONG, in_array, miscount
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Attention


class OneHead(Kind):
    name, shape = "head", "(W, v)"

    def parse(self, instance: Instance, raw: Any) -> Head:
        return _head(instance, raw)

    def errors(self, instance: Instance, result: Head) -> dict[str, Real]:
        (true,) = _true_heads(instance)
        return {
            RELATIVE: head_error(result, true),
            IN_W: norm(result[0] - true[0]),
            IN_V: norm(result[1] - true[1]),
        }

    def model(self, instance: Instance, result: Head) -> Attention:
        return Attention(result[0][None], result[1][None])

    def mistakes(self, instance: Instance, result: Head, tolerance: float) -> Iterator[str]:
        return _mistakes([result], _true_heads(instance), tolerance)


class Heads(Kind):
    """They may come in any order. Their number is judged first, and apart."""

    name, shape = "heads", "a list of (W, v)"

    def parse(self, instance: Instance, raw: Any) -> list[Head]:
        if isinstance(raw, Mapping) and "heads" in raw:
            raw = raw["heads"]
        elif isinstance(raw, Mapping):
            stacks = (items(part, "a row for each head") for part in parts(raw, "W and v", "Wv"))
            raw = list(zip(*stacks, strict=True))
        return [_head(instance, head) for head in items(raw, "a list of heads")]

    def errors(self, instance: Instance, result: list[Head]) -> dict[str, Real]:
        truth = _true_heads(instance)
        if len(result) != len(truth):
            return {MISCOUNT: abs(len(result) - len(truth)), RELATIVE: mpmath.inf}
        costs = [[head_error(found, true) for found in result] for true in truth]
        matched = (row[column] for row, column in zip(costs, assignment(costs), strict=True))
        return {MISCOUNT: 0, RELATIVE: max(matched, default=0.0)}

    def bounds(self, accuracy: Real) -> Bounds:
        return {MISCOUNT: 0, RELATIVE: accuracy}

    def model(self, instance: Instance, result: list[Head]) -> Attention:
        d = instance.arguments["d"]
        W, v = zip(*result or [(np.zeros((d, d)), np.zeros(d))], strict=True)
        return Attention(np.array(W), np.array(v))

    def mistakes(self, instance: Instance, result: list[Head], tolerance: float) -> Iterator[str]:
        truth = _true_heads(instance)
        if len(result) != len(truth):
            yield miscount(instance, len(result), len(truth))
        else:
            yield from _mistakes(result, truth, tolerance)


def _model(instance: Instance) -> Attention:
    assert isinstance(instance.model, Attention)
    return instance.model


def _head(instance: Instance, raw: Any) -> Head:
    d = instance.arguments["d"]
    W, v = parts(raw, "a head (W, v)", "Wv")
    return array_of(instance, W, "W", (d, d)), array_of(instance, v, "v", (d,))


def _true_heads(instance: Instance) -> list[Head]:
    """The heads that a learner can be asked to return."""
    model, row = _model(instance), instance.row
    heads = (model.canonical() if row.canonical else model).heads
    return [(W, v / norm(v)) for W, v in heads] if row.labels else heads


def _mistakes(heads: list[Head], truth: list[Head], tolerance: float) -> Iterator[str]:
    found, true = Attention.of(heads), Attention.of(truth)
    costs = [
        [
            min(relative_error(W, T), relative_error(v, t)) + relative_error(W, T) * 1e-3
            for W, v in found.heads
        ]
        for T, t in true.heads
    ]
    order = assignment(costs)
    W, v = found.W[order], found.v[order]
    W_is_right = relative_error(W, true.W) < tolerance
    v_is_right = relative_error(v, true.v) < tolerance
    if not W_is_right:
        yield from in_array("W", W, true.W, tolerance)
        gaps = np.linalg.norm(W[:, None] - true.W[None], axis=2).min(axis=0)  # by head and column
        if len(W) > 1 and gaps.max() < tolerance * abs(true.W).max():
            yield "each column is right for some head, but the heads are mixed up across columns"
    if not v_is_right:
        yield from in_array("v", v, true.v, tolerance)
    if v_is_right and relative_error(W, true.W) > PLAINLY_WRONG:
        yield "v is right but W is wrong: look at the probes of two or more tokens"
    if W_is_right and relative_error(v, true.v) > PLAINLY_WRONG:
        yield "W is right but v is wrong"
