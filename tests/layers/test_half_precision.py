"""The inspector on torch's narrow types. The benchmarks measure its rates over many seeds."""

import pytest

from attention_claims import inspect_attention
from tests.conftest import needs_torch

from . import foreign
from .modern_ports import Port, modern_layer

pytestmark = [needs_torch, pytest.mark.slow]


@pytest.mark.parametrize(
    ("bug", "dtype", "max_length", "code"),
    [
        ("scale-3%-high", "bfloat16", 65, "scale"),
        ("scale-3%-low", "float16", 17, "scale"),
        ("zero-from-64", "bfloat16", 65, "length"),
        ("narrow-angles", "float16", 129, "rope"),
        ("narrow-positions", "bfloat16", 300, "rope"),
    ],
)
def test_small_faults_are_named(bug, dtype, max_length, code):
    import torch

    port = Port(layer := modern_layer("rope", d=32, heads=2), bug, dtype=getattr(torch, dtype))
    result = inspect_attention(port, 32, layer, max_length=max_length)
    assert [finding.code for finding in result.findings] == [code], result


def test_a_finite_fill_of_the_padding_is_not_taken_for_no_mask():
    import torch

    port = Port(modern_layer("encoder", d=32, heads=2), "pad-fill-100", dtype=torch.bfloat16)
    finding = inspect_attention(port, 32, padded=port.padded).findings[0]
    assert (finding.code, finding.certain) == ("padding", False)


def test_a_float32_softmax_in_a_float64_module_is_stated():
    module, expected = foreign.LAYERS["vit, eager"](32, 2)
    result = inspect_attention(module.double(), 32, expected, max_length=33)
    assert (result.verdict, "digits of float32" in result.coverage) == ("matches", True)


def test_frequencies_that_were_cast_with_the_module_are_stated():
    module, expected = foreign.LAYERS["llama, sdpa"](32, 2)
    result = inspect_attention(module.bfloat16(), 32, expected, max_length=300)
    assert (result.verdict, "frequencies are rounded" in result.coverage) == ("matches", True)
