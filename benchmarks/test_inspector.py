"""The inspector: what it names, what it lets pass, and how long it takes at GPT-2's size."""

from collections import defaultdict
from time import perf_counter

import numpy as np
import pytest

from attention_claims import AttentionLayer, inspect_attention
from tests.layers import foreign
from tests.layers.ports import BUGS, port, random_layer

from .bench import peak_megabytes, reset_peak_memory

pytestmark = pytest.mark.full_size

SIZES = [(16, 4), (64, 8)]


def test_bugs_named(bench):
    def study():
        rows = defaultdict(lambda: defaultdict(int))
        for bug, (code, options, _) in BUGS.items():
            rows[code]["ports"] += len(SIZES)
            for layer in (random_layer(*size, **options) for size in SIZES):
                for dtype in (np.float64, np.float32):
                    findings = inspect_attention(
                        port(layer, bug, dtype=dtype), layer.d, layer
                    ).findings
                    named = {finding.code for finding in findings if finding.certain}
                    rows[code][f"named in {dtype.__name__}"] += named == {code}
                    rows[code]["wrong cause stated"] += bool(named - {code, "unknown"})
        return [{"code": code, **row} for code, row in rows.items()]

    bench.reference_only()
    caption = f"The ports of tests/layers/ports.py, at (d, heads) = {SIZES[0]} and {SIZES[1]}."
    bench.table("The inspector on faulty layers", caption, bench.study(study))


def test_no_false_alarm(bench):
    bench.reference_only()
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)

    def row(name, build):
        matches = dict.fromkeys(("float32", "bfloat16"), 0)
        for dtype in matches:
            for seed, (d, heads) in enumerate([(16, 4), (64, 4), (128, 8), (256, 2)]):
                module, expected = build(d, heads)
                result = inspect_attention(module.to(getattr(torch, dtype)), d, expected, rng=seed)
                matches[dtype] += result.verdict == "matches"
        return {"layer": name, **{f"matches in {k}": f"{n} of 4" for k, n in matches.items()}}

    rows = bench.study(lambda: [row(*layer) for layer in foreign.LAYERS.items()])
    caption = (
        "Layers of torch and transformers, with random weights, at four widths from 16 to 256."
    )
    bench.table("The inspector on correct layers", caption, rows)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "bugs", ["", "no-scale", "fused-by-head", "fill-1e4", "no-scale+sees-next"]
)
def test_at_the_size_of_gpt2(bench, bugs, dtype):
    bench.reference_only()
    layer, bugs = (
        AttentionLayer.from_checkpoint("openai-community/gpt2", 3),
        bugs.split("+") if bugs else [],
    )
    fn = port(layer, *bugs, dtype=dtype)
    reset_peak_memory()
    start = perf_counter()
    result = bench.study(lambda: inspect_attention(fn, 768, layer))
    work = f"inspect_attention on a GPT-2 layer, {'known causes' if bugs else 'a match'}"
    bench.target(work, "seconds", perf_counter() - start, "<=", 30 if bugs else 5)
    bench.target(work, "peak MB", peak_megabytes(), "<=", 2000)
    assert sorted(f.code for f in result.findings) == sorted(BUGS[bug][0] for bug in bugs)
