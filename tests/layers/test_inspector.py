"""The inspector, on ports with one or two bugs."""

import json
from dataclasses import replace

import numpy as np
import pytest

from attention_claims import AttentionLayer, assert_attention_matches, inspect_attention
from tests.conftest import CHECKOUT

from .ports import BUGS, GROUPED, PLAIN, port, random_layer

SIZES = [(16, 4), (48, 6)]
TYPES = [np.float64, np.float32]


def inspected(layer, *bugs, dtype=np.float64, **options):
    return inspect_attention(port(layer, *bugs, dtype=dtype), layer.d, layer, **options)


def certain(result):
    return sorted(finding.code for finding in result.findings if finding.certain)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("bug", BUGS)
def test_each_bug_is_named(bug, size, dtype):
    code, options, words = BUGS[bug]
    layer = random_layer(*size, **options)
    result = inspected(layer, bug, dtype=dtype)
    if code == "head-differs" and dtype is np.float32:
        code, words = "unknown", "The cause is unknown"
    assert (result.verdict, certain(result), len(result.findings)) == ("differs", [code], 1), result
    (finding,) = result.findings
    assert words in finding.message
    with np.errstate(all="ignore"):
        shown = port(layer, bug, dtype=dtype)(finding.input)
    assert not np.allclose(shown, layer(finding.input), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "bugs",
    [
        ("no-scale", "no-mask"),
        ("odd-scale", "o-transposed"),
        ("swapped", "no-v-bias"),
        ("bare-merge", "sees-next"),
        ("scale-twice", "fill-1e9-added"),
        ("no-shift", "scale-by-width"),
        ("rope-base", "tiled-groups"),
        ("rope-base", "odd-scale"),
    ],
    ids="+".join,
)
def test_pairs_are_named(bugs, dtype):
    result = inspected(
        random_layer(32, 4, **GROUPED if "rope-base" in bugs else PLAIN), *bugs, dtype=dtype
    )
    assert certain(result) == sorted(BUGS[bug][0] for bug in bugs), result


@pytest.mark.parametrize("dtype", [*TYPES, np.float16])
@pytest.mark.parametrize(
    "options",
    [{}, PLAIN, GROUPED, {"rope": "interleaved", "softcap": 5.0}, {"causal": True, "window": 200}],
    ids=str,
)
def test_a_correct_port_matches(options, dtype):
    result = inspected(random_layer(32, 4, **options), dtype=dtype)
    assert (result.verdict, result.findings) == ("matches", [])
    assert all(
        word in result.coverage for word in (np.dtype(dtype).name, "63, 64, 65", "tolerance")
    )


def test_other_weights_for_the_same_function_match():
    layer = random_layer(16, 4, **PLAIN)
    order = np.arange(16).reshape(4, 4)[[2, 0, 3, 1]].ravel()
    parts = {name: getattr(layer, name)[order] for name in ("q", "k", "v", "q_bias", "v_bias")}
    parts |= {"q": 3 * parts["q"], "q_bias": 3 * parts["q_bias"], "k": parts["k"] / 3}
    assert_attention_matches(port(replace(layer, **parts, o=layer.o[:, order]), "no-k-bias"), layer)


def test_causes_that_cannot_be_told_apart_are_listed_together():
    tied = random_layer(16, 4, v=np.eye(16), o=np.eye(16), v_bias=np.ones(16), o_bias=np.ones(16))
    (finding,) = inspected(tied, "no-v-bias").findings
    assert all(
        word in finding.message for word in ("v_bias", "Or, with the same outputs", "o_bias")
    )


@pytest.mark.parametrize("dtype", [*TYPES, np.float16])
@pytest.mark.parametrize(
    "change",
    [lambda fn: lambda X: np.tanh(fn(X)), lambda fn: lambda X: fn(X) + X.astype(fn(X).dtype)],
    ids=["tanh", "residual"],
)
def test_a_mistake_outside_the_table_gets_no_cause(change, dtype):
    layer = random_layer(16, 4, **PLAIN)
    (finding,) = inspect_attention(change(port(layer, dtype=dtype)), 16, layer).findings
    assert (finding.code, finding.input.shape[1]) == ("unknown", 1)


def test_a_float32_step_in_float64_is_undecided():
    layer = random_layer(16, 4)
    coarse = port(replace(layer, q=layer.q.astype(np.float32)))
    assert inspect_attention(coarse, 16, layer).verdict == "undecided"
    assert inspect_attention(coarse, 16, layer, dtype="float32").verdict == "matches"


def test_a_float16_port_that_returns_float64_is_undecided():
    layer = random_layer(16, 4)
    half = port(layer, dtype=np.float16)
    result = inspect_attention(lambda X: half(X).astype(float) * (1 + 1e-12), 16, layer)
    assert (result.verdict, certain(result)) == ("undecided", [])


def test_recovery_keeps_to_its_budget_and_shows_progress():
    layer, seen = random_layer(16, 4), []
    (finding,) = inspected(layer, "head-scores", max_queries=1000, progress=seen.append).findings
    assert (finding.code, "budget of 1,000" in finding.evidence) == ("unknown", True)
    assert 0 < max(seen) <= 1000


def test_with_nothing_expected_it_describes():
    result = inspect_attention(port(random_layer(16, 4, **PLAIN)), 16)
    assert result.verdict == "undecided"
    assert all(
        words in str(result) for words in ("causal", "4 heads", "[4, 4, 4, 4]", "query bias")
    )
    described = str(inspect_attention(port(random_layer(16, 4, window=9, **GROUPED)), 16))
    assert all(words in described for words in ("window of about 9", "RoPE", "not recovered"))


def test_the_assertion_names_the_cause():
    layer = random_layer(16, 4)
    with pytest.raises(AssertionError, match="scale is missing"):
        assert_attention_matches(port(layer, "no-scale"), layer)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"num_heads": 3}, "does not divide the width 16"),
        ({"num_kv_heads": 3}, "does not divide num_heads"),
        ({"o": np.ones((16, 8))}, r"o has shape \(16, 8\), but must have \(16, 16\)"),
        ({"v_bias": np.ones(3)}, "v_bias has shape"),
        ({"q": np.full((16, 16), np.nan)}, "q contains NaN"),
        ({"rope": "neox"}, "rope must be"),
    ],
)
def test_bad_weights(change, cause):
    with pytest.raises(ValueError, match=cause):
        AttentionLayer(**vars(random_layer(16, 4)) | change)


@pytest.mark.parametrize(
    ("fn", "cause"),
    [
        (lambda X: 1 / 0, "raised ZeroDivisionError"),
        (lambda X: X[:, -1], "returned shape"),
        (lambda X: None, "not None"),
    ],
)
def test_bad_functions(fn, cause):
    with pytest.raises(ValueError, match=cause):
        inspect_attention(fn, 16, random_layer(16, 4))


def test_the_command(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    (tmp_path / "mine.py").write_text(
        "from tests.layers.ports import *\nlayer = random_layer(16, 4)\n"
        "right, wrong = port(layer), port(layer, 'no-scale')"
    )
    assert cli("inspect", "mine.py:right", "--expect", "mine.py:layer").status == 0
    done = cli("inspect", "mine.py:wrong", "--expect", "mine.py:layer", "--json")
    assert (done.status, json.loads(done.output)["findings"][0]["code"]) == (1, "scale")
    assert "4 heads" in cli("inspect", "mine.py:right", "--d", 16).output
    missing = cli("inspect", "mine.py:rihgt", "--d", 16)
    assert (missing.status, missing.output) == (
        2,
        "error: mine.py has no rihgt (did you mean right?)\n",
    )
