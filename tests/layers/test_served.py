"""`recover_layer`, on small NumPy sublayers."""

from dataclasses import replace

import numpy as np
import pytest

from attention_claims import (
    AttentionLayer,
    NotConverged,
    NotIdentifiable,
    PrecisionLost,
    inspect_attention,
    recover_layer,
)
from attention_claims.layers.recovery import served_method
from attention_claims.reference.beyond import served as released

from .served import Sublayer

TOLERANCE = 1e-3
"""The default, which the result promises."""
LLAMA = Sublayer(kv_heads=1, rotated=4)
BARE = Sublayer(norm=None, skip=False)

FORMS = {
    "llama": LLAMA,
    "gpt-2": Sublayer(heads=4, size=4, norm="layer", biases=True),
    "qwen2": Sublayer(heads=4, size=4, kv_heads=2, biases=True, rotated=2, eps=1e-6),
    "partial rope": Sublayer(norm="layer", biases=True, rotated=2),
    "interleaved rope": Sublayer(rotated=3, pairing="interleaved", skip=False),
    "no mask": Sublayer(causal=False, rotated=4, norm="layer", eps=1e-12),
    "last token": replace(LLAMA, last_only=True, biases=True),
    "last token, no mask": replace(BARE, last_only=True, causal=False),
    "float64": replace(LLAMA, dtype=np.float64),
    "skip, no norm": Sublayer(norm=None, biases=True),
    "one head as wide as d": Sublayer(d=8, heads=1, norm="layer", rotated=4),
    "heads narrower than d": Sublayer(d=20, size=6, rotated=3),
    "heads wider than d": Sublayer(d=12, heads=3, size=8, rotated=4),
    "odd sizes": Sublayer(d=15, heads=3, size=5, rotated=2),
    "heads of size 2": Sublayer(d=8, heads=3, size=2),
    "scores of a fresh model": replace(LLAMA, steepness=0.05),
    "steep": replace(LLAMA, steepness=8),
    "no norm, huge scores": replace(BARE, steepness=1e4),
    "no norm, tiny scores": replace(BARE, steepness=1e-4),
    "one head with no scores": Sublayer(heads=1, steepness=0),
    "no norm and no scores": replace(BARE, heads=1, steepness=0),
}


def recovered(layer, fn=None, **told):
    return recover_layer(fn or layer, **layer.config | {"max_length": 40} | told)


@pytest.fixture(scope="module")
def llama():
    return recovered(LLAMA)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_predicted(form):
    layer = FORMS[form]
    found = recovered(layer)
    assert max(layer.error_of(found), found.residual) <= TOLERANCE
    assert found.layer.num_heads == layer.heads
    assert found.layer.causal == (layer.causal or layer.last_only)


def test_float64_gives_more_digits():
    layer = FORMS["float64"]
    assert layer.error_of(recovered(layer, tolerance=1e-8)) <= 1e-8


def test_it_counts_what_it_asks_and_reports_progress():
    shapes, seen = [], []
    found = recovered(LLAMA, lambda X: shapes.append(X.shape) or LLAMA(X), progress=seen.append)
    assert seen == list(np.cumsum([B for B, _, _ in shapes]))
    assert (found.queries, found.tokens) == (seen[-1], sum(B * N for B, N, _ in shapes))
    assert max(N for _, N, _ in shapes) == 40


def test_the_method_is_importable_where_it_was_released():
    assert released.learn_served_layer is served_method.learn_served_layer
    assert released.__all__ == served_method.__all__


def test_a_seed_repeats_the_result(llama):
    assert np.array_equal(recovered(LLAMA).layer.q, llama.layer.q)


def test_the_layer_can_be_inspected(llama):
    unrotated = replace(llama.layer, rope=None, rope_frequencies=None)
    assert inspect_attention(llama.layer, 16, llama.layer).verdict == "matches"
    assert inspect_attention(unrotated, 16, llama.layer).verdict != "matches"


def test_the_layer_can_be_saved(llama, tmp_path):
    llama.save(tmp_path / "layer.npz")
    with np.load(tmp_path / "layer.npz") as file:
        layer = AttentionLayer(**{k[6:]: file[k][()] for k in file if k.startswith("layer.")})
        assert (file["norm"], file["norm_eps"], file["skip"]) == ("rms", 1e-5, True)
    X = np.random.default_rng(0).standard_normal((2, 9, 16))
    assert np.array_equal(layer(X), llama.layer(X))


def test_the_result_rejects_a_wrong_shape(llama):
    with pytest.raises(ValueError, match=r"\(B, N, 16\)"):
        llama(np.ones((3, 16)))


def _with_dropout(X, rng=np.random.default_rng(0)):  # noqa: B008
    return X + LLAMA.attend(X) * (rng.random(X.shape) > 0.01)


def _norm_after(X):
    Y = X + BARE(X)
    return Y / np.sqrt((Y * Y).mean(-1, keepdims=True) + 1e-5)


def _slower(factor):
    return {"rope_frequencies": replace(LLAMA, base=LLAMA.base * factor).frequencies}


STRICT = {"tolerance": 1e-4}
"""Between what rounding leaves of BARE (about 6e-6) and what a cap of 400 does to it (6e-4)."""

REFUSALS = {
    "float16": (LLAMA, lambda X: LLAMA(X).astype(np.float16), {}, PrecisionLost, "half precision"),
    "float16 in disguise": (
        LLAMA,
        lambda X: LLAMA(X).astype(np.float16).astype(float),
        {},
        PrecisionLost,
        "half precision",
    ),
    "head size too small": (LLAMA, None, {"head_size": 7, "rope_frequencies": [1]}, "head_size"),
    "head size halved": (BARE, None, {"head_size": 4}, "head_size = 4 is wrong.* rank 8"),
    "head size too large": (LLAMA, None, {"head_size": 9}, "head_size = 9 is wrong.* rank 8"),
    "head size is d": (LLAMA, None, {"head_size": 16}, "head_size = 16 is wrong.* rank 8"),
    "eps": (LLAMA, None, {"norm_eps": 1e-6}, "norm_eps = 1e-06"),
    "eps by 1%": (LLAMA, None, {"norm_eps": 1.01e-5}, "norm_eps"),
    "kind of norm": (Sublayer(norm="layer"), None, {"norm": "rms"}, "norm is not 'rms'"),
    "other kind of norm": (LLAMA, None, {"norm": "layer"}, "norm is not 'layer'"),
    "untold norm": (LLAMA, None, {"norm": None, "norm_eps": None}, "norm is not None"),
    "absent norm": (BARE, None, {"norm": "rms", "norm_eps": 1e-5}, "norm is not 'rms'"),
    "untold skip": (LLAMA, None, {"skip": False}, "skip = False is wrong"),
    "absent skip": (Sublayer(skip=False), None, {"skip": True}, "skip = True is wrong"),
    "untold skip, no norm": (Sublayer(norm=None), None, {"skip": False}, "skip = False is wrong"),
    "absent skip, no norm": (BARE, None, {"skip": True}, "skip = True is wrong"),
    "base": (LLAMA, None, _slower(10), "rope_frequencies"),
    "base by 1%": (LLAMA, None, _slower(1.01), "rope_frequencies"),
    "untold rope": (LLAMA, None, {"rope_frequencies": None}, "rope_frequencies"),
    "absent rope": (BARE, None, _slower(1), "rope_frequencies"),
    "qk-norm": (replace(LLAMA, qk_norm=True), None, {}, "QK-norm"),
    "qk-norm, no norm": (replace(BARE, qk_norm=True, biases=True), None, {}, "QK-norm"),
    "soft cap": (replace(LLAMA, cap=5), None, {}, "soft cap"),
    "gemma's soft cap": (replace(LLAMA, cap=50), None, {}, "soft cap"),
    "mild soft cap": (replace(BARE, cap=400), None, STRICT, NotConverged, "soft cap"),
    "short window": (replace(LLAMA, window=4), None, {}, "window"),
    "long window": (Sublayer(window=32), None, {}, "window"),
    "alibi": (Sublayer(alibi=0.1), None, {}, "position bias"),
    "dropout": (LLAMA, _with_dropout, {}, "dropout"),
    "norm after the sum": (BARE, _norm_after, {}, "not attention"),
    "tanh": (BARE, np.tanh, {}, "not attention"),
    "linear map": (BARE, lambda X: X @ BARE.o, {}, "not attention"),
    "constant": (BARE, np.ones_like, {}, "not attention"),
    "identity": (LLAMA, lambda X: X, {}, "not attention"),
    "sum": (BARE, lambda X: np.cumsum(X, axis=1), {}, "not attention"),
    "maximum": (BARE, lambda X: np.maximum.accumulate(X, axis=1), {}, "not attention"),
    "nan": (BARE, lambda X: X * np.nan, {}, "NaN"),
    "budget": (LLAMA, None, {"max_queries": 500}, NotConverged, "budget of 500"),
    "tolerance": (LLAMA, None, {"tolerance": 1e-9}, NotConverged, "tolerance of 1e-09"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusals_name_the_cause_within_the_budget(name):
    (layer, fn, told, *kind, cause), sizes = REFUSALS[name], []
    with pytest.raises(tuple(kind) or (NotIdentifiable, NotConverged), match=cause):
        recovered(layer, lambda X: sizes.append(len(X)) or (fn or layer)(X), **told)
    assert sum(sizes) <= told.get("max_queries", 20_000)


def test_the_strict_tolerance_is_met_without_the_cap():
    assert BARE.error_of(recovered(BARE, **STRICT)) <= STRICT["tolerance"]


@pytest.mark.slow
@pytest.mark.parametrize("error", [1e-3, 1e-5])
@pytest.mark.parametrize("where", ["eps", "base", "cap"])
def test_a_near_miss_is_right_or_refused(where, error):
    truth = replace(
        LLAMA, **{where: error**-0.5 if where == "cap" else getattr(LLAMA, where) * (1 + error)}
    )
    try:
        found = recovered(LLAMA, truth)
    except (NotIdentifiable, NotConverged):
        assert error > 1e-5 or where == "cap", "rounding alone should not be refused"
    else:
        assert truth.error_of(found) <= TOLERANCE


@pytest.mark.parametrize(
    ("told", "message"),
    [
        ({"d": 4096}, "d must be a whole number from 4 to 2,048"),
        ({"head_size": 17}, "head_size must be a whole number from 2 to 16"),
        ({"norm": "batch"}, "norm must be"),
        ({"norm_eps": None}, "go together"),
        ({"norm": None}, "go together"),
        ({"norm_eps": 0}, "norm_eps must be positive"),
        ({"skip": "no"}, "skip must be"),
        ({"rope_frequencies": 10_000}, "1 to 4 numbers"),
        ({"rope_frequencies": np.ones(8)}, "1 to 4 numbers"),
        ({"rope_frequencies": [np.nan]}, "NaN"),
        ({"max_length": 8}, "max_length"),
        ({"tolerance": 0}, "tolerance"),
        ({"fn": lambda X: X[..., :3]}, "returned shape"),
        ({"fn": lambda X: X.sum(axis=(1, 2))}, "returned shape"),
    ],
)
def test_bad_input_is_named(told, message):
    with pytest.raises(ValueError, match=message):
        recovered(LLAMA, **told)
