"""Today's layers, long inputs, padding, caches, and comparing with a function."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from attention_claims import assert_attention_matches, inspect_attention

from .modern_ports import BUGS, CACHE_BUGS, LENGTHS, PADDING_BUGS, Port, modern_layer

QUICK = ("zero-from-64", "no-norm", "odd-sinks")
KINDS = ("encoder", "window", "scaled", "partial", "qk-norm", "alibi", "sinks")


def small(kind):
    return modern_layer(kind, d=16, heads=2)


def faults(result):
    return [finding for finding in result.findings if finding.code != "description"]


@pytest.mark.parametrize(
    "bug", [pytest.param(bug, marks=[pytest.mark.slow] * (bug not in QUICK)) for bug in BUGS]
)
def test_each_bug_is_named(bug):
    code, kind, words = BUGS[bug]
    layer = small(kind) if bug in LENGTHS else modern_layer(kind)
    port = Port(layer, bug, dtype=np.float32)
    result = inspect_attention(port, layer.d, layer, max_length=LENGTHS.get(bug, 17))
    assert (result.verdict, [finding.code for finding in result.findings]) == ("differs", [code])
    assert words in result.findings[0].message


@pytest.mark.parametrize("kind", KINDS)
def test_a_correct_port_matches_with_its_padding_and_its_cache(kind):
    port = Port(layer := small(kind), dtype=np.float32)
    chunked = port.chunked if layer.causal else None
    assert_attention_matches(port, layer, padded=port.padded, chunked=chunked, max_length=32)


@pytest.mark.parametrize("bug", PADDING_BUGS | CACHE_BUGS)
def test_padding_and_caches_need_nothing_expected(bug):
    kind, words = (PADDING_BUGS | CACHE_BUGS)[bug]
    port = Port(small(kind), bug, dtype=np.float32)
    code, given = ("padding", "padded") if bug in PADDING_BUGS else ("cache", "chunked")
    result = inspect_attention(port, 16, **{given: getattr(port, given)})
    (finding,) = faults(result)
    assert (result.verdict, finding.code) == ("differs", code)
    assert words in finding.message


@pytest.mark.parametrize(
    ("bug", "code", "shape"),
    [
        ("zero-from-64", "length", (1, 65)),
        ("rows-from-8-repeat", "batch", (9, 1)),
        ("scores-clamped", "overflow", None),
        ("scale-3%-high", "unknown", (1, 2)),
    ],
)
def test_against_a_function_it_finds_the_smallest_input(bug, code, shape):
    right, wrong = Port(small("plain")), Port(small("plain"), bug, dtype=np.float32)
    (finding,) = inspect_attention(wrong, 16, right, max_length=128).findings
    assert finding.code == code
    assert shape in (None, finding.input.shape[:2])
    # float32 itself is off by about 1e-6 here.
    assert not np.allclose(wrong(finding.input), right(finding.input), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("bugs", [(), ("top-left-mask",)])
def test_a_cache_that_is_not_reset_is_state(bugs):
    layer = small("rope")
    (finding,) = inspect_attention(Port(layer, "cache-kept-in-plain", *bugs), 16, layer).findings
    assert (finding.code, "keeps state" in finding.message) == ("cache", True)


def test_a_refusal_of_long_inputs_is_a_limit():
    port = Port(layer := small("plain"))

    def limited(X, *keep):
        if X.shape[1] > 40 or len(X) > 8:
            raise IndexError("too long")
        return port(X, *keep)

    result = inspect_attention(limited, 16, layer, padded=limited, chunked=port.chunked)
    assert result.verdict == "matches"
    assert all(words in result.coverage for words in ("limit of 40", "too long", "batch of 9"))
    assert "limit of 40" in inspect_attention(limited, 16, max_queries=0).coverage


def test_a_tolerance_that_would_pass_anything_is_undecided():
    drowned = replace(small("plain"), o_bias=np.full(16, 2000.0))
    port = Port(drowned, "zero-from-64", dtype=np.float16)
    result = inspect_attention(port, 16, drowned, max_length=16)
    assert (result.verdict, result.findings[0].code) == ("undecided", "precision")


@pytest.mark.slow
def test_long_inputs_take_linear_memory():
    layer = replace(modern_layer("rope", d=8, heads=2), window=100)
    tracemalloc.start()
    result = inspect_attention(lambda X: layer(X) * (X.shape[1] <= 4000), 8, layer, max_length=4096)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(one.code, one.input.shape[1]) for one in result.findings] == [("length", 4001)]
    assert peak < 4096**2 * 8 / 2  # half of one head's scores


@pytest.mark.parametrize("max_length", [0, 32_769, 100.0])
def test_max_length_has_limits(max_length):
    with pytest.raises(ValueError, match="max_length must be a whole number from 8 to 32,768"):
        inspect_attention(small("plain"), 16, max_length=max_length)
