"""The inspector, on ports with one or two bugs."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from attention_claims import AttentionLayer, assert_attention_matches, inspect_attention

from .ports import BUGS, GROUPED, LENGTHS, PLAIN, port, random_layer

SHORT = {"max_length": 17}
"""Most faults show in a few tokens, and long inputs take most of the time."""

QUICK = ("no-scale", "fused-by-head", "dropout", "no-shift")


def inspected(layer, *bugs, dtype=np.float64, **options):
    return inspect_attention(port(layer, *bugs, dtype=dtype), layer.d, layer, **SHORT | options)


def certain(result):
    return sorted(finding.code for finding in result.findings if finding.certain)


def case(*values, is_quick):
    return pytest.param(*values, marks=[] if is_quick else [pytest.mark.slow])


@pytest.mark.parametrize(
    ("bug", "dtype"),
    # The benchmarks try each bug in both types and at two sizes.
    [
        case(bug, (np.float32, np.float64)[k % 2], is_quick=bug in QUICK)
        for k, bug in enumerate(BUGS)
    ]
    + [
        case("head-scores", np.float64, is_quick=False),
        case("head-values", np.float32, is_quick=False),
    ],
)
def test_each_bug_is_named(bug, dtype):
    code, options, words = BUGS[bug]
    layer = random_layer(16, 4, **options)
    result = inspected(layer, bug, dtype=dtype, max_length=LENGTHS.get(bug, 17))
    if code == "head-differs" and dtype is np.float32:
        code, words = "unknown", "The cause is unknown"
    assert (result.verdict, certain(result), len(result.findings)) == ("differs", [code], 1), result
    (finding,) = result.findings
    assert words in finding.message
    with np.errstate(all="ignore"):
        shown = port(layer, bug, dtype=dtype)(finding.input)
    # float32 itself is off by about 1e-6 here.
    assert not np.allclose(shown, layer(finding.input), rtol=1e-4, atol=1e-4)


@pytest.mark.slow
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
def test_pairs_are_named(bugs):
    dtype = np.float64 if "no-scale" in bugs or "odd-scale" in bugs else np.float32
    result = inspected(
        random_layer(32, 4, **GROUPED if "rope-base" in bugs else PLAIN), *bugs, dtype=dtype
    )
    assert certain(result) == sorted(BUGS[bug][0] for bug in bugs), result


@pytest.mark.parametrize(
    ("options", "dtype"),
    [
        ({}, np.float64),
        (PLAIN, np.float16),
        (GROUPED, np.float32),
        ({"rope": "interleaved", "softcap": 5.0}, np.float16),
        ({"causal": True, "window": 40}, np.float64),
    ],
    ids=str,
)
def test_a_correct_port_matches(options, dtype):
    result = inspected(random_layer(16, 4, **options), dtype=dtype, max_length=65)
    assert (result.verdict, result.findings) == ("matches", [])
    assert all(
        word in result.coverage for word in (np.dtype(dtype).name, "63, 64, 65", "tolerance")
    )


def test_other_weights_for_the_same_function_match():
    layer = random_layer(16, 4, **PLAIN)
    order = np.arange(16).reshape(4, 4)[[2, 0, 3, 1]].ravel()
    parts = {name: getattr(layer, name)[order] for name in ("q", "k", "v", "q_bias", "v_bias")}
    parts |= {"q": 3 * parts["q"], "q_bias": 3 * parts["q_bias"], "k": parts["k"] / 3}
    assert_attention_matches(
        port(replace(layer, **parts, o=layer.o[:, order]), "no-k-bias"), layer, **SHORT
    )


def test_causes_that_cannot_be_told_apart_are_listed_together():
    tied = random_layer(16, 4, v=np.eye(16), o=np.eye(16), v_bias=np.ones(16), o_bias=np.ones(16))
    (finding,) = inspected(tied, "no-v-bias").findings
    assert all(
        word in finding.message for word in ("v_bias", "Or, with the same outputs", "o_bias")
    )


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize(
    "change",
    [lambda fn: lambda X: np.tanh(fn(X)), lambda fn: lambda X: fn(X) + X.astype(fn(X).dtype)],
    ids=["tanh", "residual"],
)
def test_a_mistake_outside_the_table_gets_no_cause(change, dtype):
    layer = random_layer(16, 4, **PLAIN)
    (finding,) = inspect_attention(change(port(layer, dtype=dtype)), 16, layer, **SHORT).findings
    assert (finding.code, finding.input.shape[1]) == ("unknown", 1)


def test_a_float32_step_in_float64_is_undecided():
    layer = random_layer(16, 4)
    coarse = port(replace(layer, q=layer.q.astype(np.float32)))
    assert inspect_attention(coarse, 16, layer, **SHORT).verdict == "undecided"
    assert inspect_attention(coarse, 16, layer, dtype="float32", **SHORT).verdict == "matches"


@pytest.mark.slow
def test_a_float16_port_that_returns_float64_is_undecided():
    layer = random_layer(16, 4)
    half = port(layer, dtype=np.float16)
    result = inspect_attention(lambda X: half(X).astype(float) * (1 + 1e-12), 16, layer, **SHORT)
    assert (result.verdict, certain(result)) == ("undecided", [])


@pytest.mark.slow
def test_recovery_keeps_to_its_budget_and_shows_progress():
    layer, seen = random_layer(16, 4), []
    (finding,) = inspected(layer, "head-scores", max_queries=1000, progress=seen.append).findings
    assert (finding.code, "budget of 1,000" in finding.evidence) == ("unknown", True)
    assert 0 < max(seen) <= 1000


@pytest.mark.slow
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
        assert_attention_matches(port(layer, "no-scale"), layer, **SHORT)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"num_heads": 3}, "does not divide the width 16"),
        ({"num_kv_heads": 3}, "does not divide num_heads"),
        ({"o": np.ones((16, 8))}, r"o has shape \(16, 8\), but must have \(16, 16\)"),
        ({"v_bias": np.ones(3)}, "v_bias has shape"),
        ({"q": np.full((16, 16), np.nan)}, "q contains NaN"),
        ({"rope": "neox"}, "rope must be"),
        ({"rope_frequencies": [1, 0.1, 0.01]}, "rope_frequencies must be a list of 1 to 2"),
        ({"q_norm": np.ones(16)}, r"q_norm has shape \(16,\), but must have \(4,\)"),
        ({"sinks": np.ones(3)}, "sinks has shape"),
        ({"alibi_slopes": [1, 1, 1, np.inf]}, "alibi_slopes contains NaN or infinity"),
        ({"norm_eps": -1}, "norm_eps must not be negative"),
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
        (lambda X: sys.exit(0), r"called sys.exit\(0\)"),
        (lambda X: X if X.shape[1] < 20 else sys.exit(0), r"called sys.exit\(0\)"),
        (lambda X: X if X.shape[1] != 17 else 1 / 0, r"ZeroDivisionError .* \(2, 17, 16\)"),
    ],
)
def test_bad_functions(fn, cause):
    with pytest.raises(ValueError, match=cause):
        inspect_attention(fn, 16, random_layer(16, 4))
