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
SYMPTOMS = ("length", "overflow", "nondeterministic")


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
    (finding,) = result.findings
    assert (result.verdict, finding.code, words in finding.message) == ("differs", code, True)
    if code != "head-differs" or dtype is np.float64:  # In float32 a fit may be too rough.
        assert finding.certain == (code not in SYMPTOMS)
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
        ("q-transposed", "bare-merge"),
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
    codes = sorted("mask" if bug == "fill-1e9-added" else BUGS[bug][0] for bug in bugs)
    assert sorted(finding.code for finding in result.findings) == codes, result
    assert certain(result) == [code for code in codes if code not in SYMPTOMS]


def test_a_fitted_mistake_does_not_stand_beside_the_plain_one_that_it_mimics():
    (finding,) = inspected(random_layer(16, 4, **PLAIN), "no-mask", dtype=np.float32).findings
    assert finding.message == "The causal mask is absent."


@pytest.mark.parametrize(
    ("options", "verdict"),
    [({}, "matches"), ({"max_score": 1e10}, "differs"), ({"max_score": np.inf}, "differs")],
    ids=str,
)
def test_a_difference_past_max_score_is_only_a_finding(options, verdict):
    result = inspected(random_layer(16, 4, **PLAIN), "fill-1e9-added", dtype=np.float32, **options)
    (finding,) = result.findings
    assert (result.verdict, "fill, about -1e+09" in finding.message) == (verdict, True)
    assert ("past max_score" in finding.evidence) == (verdict == "matches")


@pytest.mark.parametrize("max_score", [1, -5, np.nan, "large"])
def test_a_bad_max_score(max_score):
    with pytest.raises(ValueError, match="max_score"):
        inspected(random_layer(16, 4), max_score=max_score)


ORDER = np.random.default_rng(0).permutation(16)
NOISE = np.random.default_rng(1).standard_normal((16, 16)) / 20
OTHER_WEIGHTS = {
    "The v matrix is replaced by the k matrix.": lambda own: {"v": own.k},
    "The k matrix is replaced by the v matrix": lambda own: {"k": own.v, "k_bias": own.v_bias},
    "The o matrix is the identity": lambda own: {"o": np.eye(16), "o_bias": 0 * own.o_bias},
    "The q matrix has its own rows in another order": lambda own: {"q": own.q[ORDER]},
    "The v matrix has its own rows in another order": lambda own: {"v": own.v[::-1]},
    "The o matrix has its own columns in another order": lambda own: {"o": own.o[:, ORDER]},
    "as if the q matrix": lambda own: {"q": own.q + NOISE},
    "as if the o matrix": lambda own: {"o": own.o + NOISE, "o_bias": own.q_bias},
    "as if the o bias": lambda own: {"o_bias": 2 * own.o_bias},
    "as if the q bias": lambda own: {"q_bias": own.o_bias},
}


@pytest.mark.parametrize(
    ("words", "options"),
    [
        case(words, options, is_quick=k == 0 and options is GROUPED)
        for k, words in enumerate(OTHER_WEIGHTS)
        for options in (PLAIN, GROUPED)
    ],
)
def test_the_matrix_that_differs_is_found_in_float32(words, options):
    layer = random_layer(16, 4, **options)
    wrong = port(replace(layer, **OTHER_WEIGHTS[words](layer)), dtype=np.float32)
    (finding,) = inspect_attention(wrong, 16, layer, **SHORT).findings
    assert words in finding.message
    assert finding.certain or "as if" in words


@pytest.mark.slow
def test_a_fit_on_part_of_a_wide_layer_is_certain_only_of_a_simple_form():
    layer = random_layer(96, 6, **PLAIN)
    for k, is_simple in ((layer.k[::-1], True), (layer.k + layer.v / 4, False)):
        wrong = port(replace(layer, k=k), dtype=np.float32)
        (finding,) = inspect_attention(wrong, 96, layer, **SHORT).findings
        assert ("k matrix" in finding.message, finding.certain) == (True, is_simple)


@pytest.mark.slow
def test_a_head_that_differs_in_two_matrices_is_a_symptom():
    result = inspected(random_layer(16, 4, **PLAIN), "head-scores", "head-values")
    assert [(one.message, one.certain) for one in result.findings] == [("Head 1 differs.", False)]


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
    assert (finding.code, finding.certain, finding.input.shape[1]) == ("unknown", False, 1)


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
    result = inspect_attention(port(layer), 16, max_queries=1000, progress=seen.append)
    assert "budget of 1,000" in result.findings[-1].evidence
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
