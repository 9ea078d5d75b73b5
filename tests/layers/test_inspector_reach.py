"""Today's layers, long inputs, padding, caches, and comparing with a function."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from attention_claims import assert_attention_matches, inspect_attention

from .modern_ports import BUGS, CACHE_BUGS, LENGTHS, PADDING_BUGS, REPRODUCED, Port, modern_layer
from .ports import random_layer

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
    assert (result.verdict, finding.code, finding.certain) == ("differs", code, bug in REPRODUCED)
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
    assert (finding.code, finding.certain) == (code, False)
    assert shape in (None, finding.input.shape[:2])
    # float32 itself is off by about 1e-6 here.
    assert not np.allclose(wrong(finding.input), right(finding.input), rtol=1e-4, atol=1e-4)


def slightly_off_where(port, chunked_if=None, padded_if=None):
    """The port's padded or chunked call, with an output 1% too large wherever a condition holds."""

    def chunked(chunks):
        cache, past, outputs = {}, 0, []
        for chunk in chunks:
            outputs.append(port(chunk, cache=cache) * (1 + chunked_if(chunk, past) / 100))
            past += chunk.shape[1]
        return np.concatenate(outputs, axis=1).astype(np.float32)

    def padded(X, keep):
        return (port(X, keep) * (1 + padded_if(X, keep) / 100)).astype(np.float32)

    return {"chunked": chunked} if chunked_if else {"padded": padded}


@pytest.mark.parametrize(
    ("condition", "wanted"),
    [
        ({"chunked_if": lambda X, past: past > 0 and X.shape[1] == 1}, ["decoding one token"]),
        ({"chunked_if": lambda X, past: past > 0 and X.shape[1] > 1}, ["several tokens follow"]),
        (
            {"chunked_if": lambda X, past: past > 0 and len(X) > 1},
            ["a batch", "when tokens follow"],
        ),
        (
            {"chunked_if": lambda X, past: past > 0 and X.std() > 20},
            ["when tokens follow", "scores"],
        ),
        ({"chunked_if": lambda X, past: past >= 20}, ["when tokens follow", "right at [8]"]),
        ({"chunked_if": lambda X, past: past >= 30}, ["when tokens follow", "right at [8]"]),
        ({"padded_if": lambda X, keep: not keep[:, 0].all()}, ["on the left"]),
        ({"padded_if": lambda X, keep: len(X) > 1}, ["a batch"]),
        ({"padded_if": lambda X, keep: len(X) == 1}, ["a batch of one"]),
        ({"padded_if": lambda X, keep: (~keep).sum(1).max() > 8}, ["is padding", "right at [8]"]),
    ],
    ids=lambda value: " and ".join(value) if isinstance(value, list) else "",
)
def test_with_no_cause_it_states_each_condition_and_no_other(condition, wanted):
    port = Port(small("rope"), dtype=np.float32)
    result = inspect_attention(port, 16, max_length=40, **slightly_off_where(port, **condition))
    (finding,) = faults(result)
    stated = [part for part in finding.message.split(". ") if part.startswith("It is wrong")]
    assert len(stated) == len(wanted), finding
    assert all(words in part for words, part in zip(wanted, stated, strict=True)), finding
    assert (finding.certain, "position" in finding.message) == (False, False)


def test_every_input_is_contiguous():
    port, seen = Port(layer := small("plain")), set()

    def fn(X, *keep):
        seen.update(given.flags.c_contiguous for given in (X, *keep))
        return port(X, *keep)

    inspect_attention(fn, 16, layer, padded=fn, max_length=8)
    assert seen == {True}


def test_nan_at_padded_tokens_is_a_finding_that_leaves_the_verdict():
    port = Port(layer := small("plain"))  # On the left, a padded token has no key to see.
    result = inspect_attention(port, 16, layer, padded=port.padded, max_length=16)
    (finding,) = result.findings
    assert (result.verdict, finding.code, finding.certain) == ("matches", "padding-nan", False)

    def mended(X, keep):
        return np.nan_to_num(port.padded(X, keep))

    assert inspect_attention(port, 16, layer, padded=mended, max_length=16).findings == []


def test_a_padded_call_that_differs_only_past_max_score_is_a_finding():
    port = Port(layer := small("encoder"), dtype=np.float32)
    given = slightly_off_where(port, padded_if=lambda X, keep: X.std() > 5e4)  # scores above 1e9
    result = inspect_attention(port, 16, layer, max_length=16, **given)
    assert (result.verdict, [one.code for one in result.findings]) == ("matches", ["padding"])
    assert "1e+11" not in result.coverage.split("padded agrees")[1]
    strict = inspect_attention(port, 16, layer, max_length=16, max_score=np.inf, **given)
    assert strict.verdict == "differs"


def test_a_pair_of_mistakes_that_makes_no_layer_is_passed_over():
    """More heads leave no room for RoPE's pairs, and an unknown fault tries that pair too."""
    layer = random_layer(32, 4, rope="half", causal=True)
    wrong = replace(layer, q=np.roll(layer.q, 1, axis=0), k=np.roll(layer.k, 1, axis=0))
    (finding,) = inspect_attention(wrong, 32, layer, max_length=16).findings
    assert (finding.code, finding.certain) == ("unknown", False)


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
