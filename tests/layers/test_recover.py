"""`recover`, on plain functions."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from attention_claims import NotConverged, NotIdentifiable, PrecisionLost, recover
from attention_claims.harness.checking.distance import head_error, relative_error
from attention_claims.harness.instances.draw import Draw

from .ports import port, random_layer

LAYER = random_layer(12, 3)


def test_a_scalar_function_without_biases():
    model, seen = Draw(0).heads(5, 3), []
    found = recover(model.function(), 5, progress=seen.append)
    assert max(min(head_error(head, true) for head in found.heads) for true in model.heads) < 1e-12
    assert (found.offset, np.any(found.query_biases), found.residual < 1e-12) == (0, False, True)
    assert seen == sorted(seen)
    assert seen[-1] == found.queries


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
@pytest.mark.parametrize("outputs", [np.s_[:], np.s_[:, -1], np.s_[:, -1, 0]], ids=str)
def test_any_shape_of_output_with_biases(outputs, scale):
    layer = replace(LAYER, k=scale * LAYER.k)
    found = recover(lambda X: layer(X)[outputs], 12, max_rank=4)
    X = Draw(0).normal(4, 7, 12) / scale**0.5
    last = layer(X)[outputs][:, -1] if outputs == np.s_[:] else layer(X)[outputs]
    assert (len(found.heads), relative_error(found(X), last) < 1e-7) == (3, True)


def test_a_head_with_no_scores_keeps_its_value_matrix():
    layer, X = replace(LAYER, k=LAYER.k * (np.arange(12) >= 4)[:, None]), Draw(0).normal(4, 7, 12)
    assert relative_error(recover(layer, 12)(X), layer(X)[:, -1]) < 1e-7


def altered(change):
    """Two heads at the last token, whose scores are changed as a function of their distance."""
    heads = Draw(1).heads(12, 2).heads

    def fn(X):
        distance = np.arange(X.shape[1])[::-1]
        scores = [change(np.einsum("bnd,de,be->bn", X, W, X[:, -1]), distance) for W, _ in heads]
        return sum(np.vecdot(softmax(s, 1), X @ v) for s, (_, v) in zip(scores, heads, strict=True))

    return fn


FAR_BIAS = altered(lambda scores, distance: scores - (distance >= 16))


def test_it_states_how_far_it_verified():
    def limited(X):
        return LAYER(X) if X.shape[1] <= 100 else 1 / 0

    found = recover(LAYER, 12)
    assert (found.max_length, found.max_score > 1000) == (512, True)
    assert "verified up to 512 tokens" in repr(found)
    assert recover(limited, 12).max_length == 32
    assert recover(FAR_BIAS, 12, max_length=16).max_length == 16


@pytest.mark.parametrize(
    ("fn", "options", "refusal", "cause"),
    [
        (lambda X: np.tanh(X).sum(axis=(1, 2)), {}, NotIdentifiable, "not attention"),
        (lambda X: X.max(axis=1).sum(axis=1), {}, NotIdentifiable, "not softmax attention"),
        (port(LAYER, "dropout"), {}, NotIdentifiable, "dropout"),
        (lambda X: np.full(len(X), np.nan), {}, NotIdentifiable, "NaN"),
        (port(LAYER, "no-shift"), {}, NotIdentifiable, "subtract the highest score"),
        (port(LAYER, dtype=np.float32), {}, PrecisionLost, "float32"),
        (lambda X: LAYER(X).round(9), {}, PrecisionLost, "digits"),
        (LAYER, {"max_rank": 2}, NotIdentifiable, "above max_rank"),
        (LAYER, {"max_queries": 500}, NotConverged, "budget of 500"),
        (altered(lambda scores, _: scores.clip(-30, 30)), {}, NotConverged, "a clip"),
        (altered(lambda scores, _: scores.clip(-500, 500)), {}, NotConverged, "a clip"),
        (altered(lambda scores, _: scores.clip(-50)), {}, NotConverged, "2 tokens.* a clip"),
        (FAR_BIAS, {}, NotConverged, "32 tokens.* position bias.* max_length=9"),
        (replace(LAYER, window=300), {}, NotConverged, "512 tokens.* a window"),
        (LAYER, {"max_length": 8}, ValueError, "max_length must be"),
        (lambda X: X[0], {}, ValueError, "returned shape"),
    ],
)
def test_refusals_name_the_cause_within_the_budget(fn, options, refusal, cause):
    sizes = []
    with pytest.raises(refusal, match=cause):
        recover(lambda X: sizes.append(len(X)) or fn(X), 12, **{"max_queries": 50_000} | options)
    assert sum(sizes) <= options.get("max_queries", 50_000)
