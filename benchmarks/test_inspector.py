"""The inspector: what it names, what it lets pass, and how long it takes at GPT-2's size.

Without --full-size each study runs on a few tiny NumPy ports.
"""

from collections import Counter, defaultdict
from time import process_time

import numpy as np
import pytest

from attention_claims import AttentionLayer, inspect_attention
from tests.layers import foreign, modern_ports, ports
from tests.layers.modern_ports import Port, modern_layer

from .bench import peak_megabytes, reset_peak_memory


@pytest.fixture
def torch(bench, request):
    """torch at full size, and otherwise None: importing it takes longer than the tiny studies."""
    bench.reference_only()
    return pytest.importorskip("torch") if request.config.getoption("--full-size") else None


def codes(result, certain=False):
    named = (one for one in result.findings if one.certain or not certain)
    return {finding.code for finding in named} - {"description"}


def faulty_ports(torch):
    """Each port's right code, and its inspection. Inputs are as long as its fault needs."""
    every = 1 if torch else 25
    for bug, (code, options, _) in list(ports.BUGS.items())[::every]:
        for d, heads in [(16, 4), (48, 6)] if torch else [(16, 4)]:
            layer, length = ports.random_layer(d, heads, **options), ports.LENGTHS.get(bug, 17)
            for dtype in (np.float64, np.float32):
                port = ports.port(layer, bug, dtype=dtype)
                yield code, inspect_attention(port, d, layer, max_length=length)
    for dtype in (np.float32, torch.bfloat16) if torch else (np.float32,):
        for bug, (code, kind, _) in list(modern_ports.BUGS.items())[::every]:
            layer, length = modern_layer(kind), 33
            if dtype is not np.float32 and code == "rope":
                length = 257
            if bug in modern_ports.LENGTHS:
                layer, length = modern_layer(kind, 16, 2), modern_ports.LENGTHS[bug]
            port = Port(layer, bug, dtype=dtype)
            yield code, inspect_attention(port, layer.d, layer, max_length=length)
        for code, given, bugs in (
            ("padding", "padded", modern_ports.PADDING_BUGS),
            ("cache", "chunked", modern_ports.CACHE_BUGS),
        ):
            for bug, (kind, _) in list(bugs.items())[::every]:
                port = Port(modern_layer(kind, 32, 2), bug, dtype=dtype)
                yield code, inspect_attention(port, 32, **{given: getattr(port, given)})


def test_bugs_named(bench, torch):
    def study():
        rows, missed = defaultdict(Counter), []
        for code, result in faulty_ports(torch):
            rows[code]["ports"] += 1
            rows[code]["caught"] += result.verdict == "differs"
            rows[code]["named"] += codes(result) == {code}
            rows[code]["certain"] += codes(result, True) == {code}
            rows[code]["wrong cause stated"] += bool(codes(result) - {code, "unknown"})
            missed += [f"{code}: {result}"] * (codes(result) != {code})
        return [{"code": code, **row} for code, row in rows.items()], missed

    rows, missed = bench.study(study)
    caption = (
        "The ports of tests/layers: those of ports.py in NumPy's float64 and float32 at two "
        "widths, and those of modern_ports.py in NumPy's float32 and torch's bfloat16. They "
        "were written along with the inspector. A port is named if its finding has the right "
        "code, and certain if a cause also reproduced its outputs."
    )
    bench.table("The inspector on faulty layers", caption, rows)
    assert not missed, "\n\n".join(missed)


def test_small_faults_in_half_precision(bench, torch):
    seeds = range(10 if torch else 1)
    # The length at which each fault is sought. float16 holds every position up to 2,048.
    faults = [("scale-3%-high", np.float16, 33)]
    if torch:
        faults = [(f"scale-3%-{way}", torch.bfloat16, 129) for way in ("high", "low")]
        faults += [("scale-3%-high", torch.float16, 33), ("narrow-angles", torch.float16, 257)]
        faults += [
            ("narrow-angles", torch.bfloat16, 257),
            ("narrow-positions", torch.bfloat16, 400),
        ]

    def row(bug, dtype, length):
        code, counts = "scale" if "scale" in bug else "rope", Counter()
        for seed in seeds:
            layer = modern_layer("rope", 32, 2, seed)
            port = Port(layer, bug, dtype=dtype)
            result = inspect_attention(port, 32, layer, max_length=length, rng=seed)
            counts["caught"] += result.verdict == "differs"
            counts["named"] += codes(result) == {code}
        name = getattr(dtype, "__name__", str(dtype))
        return {"fault": bug, "type": name, "max_length": length, "seeds": len(seeds), **counts}

    rows = bench.study(lambda: [row(*fault) for fault in faults])
    caption = "A layer with RoPE, d = 32 and 2 heads. Each seed draws new weights and new inputs."
    bench.table("The inspector on small faults in half precision", caption, rows)
    assert all(row["caught"] == len(seeds) for row in rows), rows


def test_no_false_alarm(bench, torch):
    sizes = [(32, 2, 1000), (16, 4, 65), (64, 4, 65), (128, 8, 33), (256, 2, 33)]

    def inspections(build, dtype):
        for seed, (d, heads, length) in enumerate(sizes):
            torch.manual_seed(seed)
            module, expected = build(d, heads)
            yield inspect_attention(module.to(dtype), d, expected, max_length=length, rng=seed)

    def row(name, results):
        alarms.extend(
            f"{name}: {one}"
            for by_type in results.values()
            for one in by_type
            if one.verdict != "matches"
        )
        matches = {t: sum(r.verdict == "matches" for r in rs) for t, rs in results.items()}
        return {"layer": name} | {t: f"{n} of {len(results[t])}" for t, n in matches.items()}

    def study():
        if not torch:
            port = Port(layer := modern_layer("qk-norm", 16, 2), dtype=np.float16)
            return [row("NumPy", {"float16": [inspect_attention(port, 16, layer, max_length=33)]})]
        types = ("float64", "float32", "float16", "bfloat16")
        return [
            row(name, {t: list(inspections(build, getattr(torch, t))) for t in types})
            for name, build in foreign.LAYERS.items()
        ]

    alarms = []
    caption = (
        "Matches, for layers of torch and transformers with random weights. Each cell has one seed "
        f"for each of (d, heads, max_length) = {', '.join(map(str, sizes))}."
    )
    bench.table("The inspector on correct layers", caption, bench.study(study))
    assert not alarms, "\n\n".join(alarms)


@pytest.mark.full_size
@pytest.mark.parametrize(
    ("bug", "dtype", "wanted"),
    [
        ("", "float32", set()),
        ("", "bfloat16", set()),
        ("scale-3%-high", "bfloat16", {"scale"}),
        ("zero-from-64", "bfloat16", {"length"}),
        ("one-head-sharper", "bfloat16", {"head-differs"}),
    ],
)
def test_at_the_size_of_gpt2(bench, torch, bug, dtype, wanted):
    """The last case is the slowest kind: it tries every mistake and every pair, and then fits."""
    layer = AttentionLayer.from_checkpoint("openai-community/gpt2", 3)
    port = Port(layer, bug, dtype=getattr(torch, dtype))
    reset_peak_memory()
    start = process_time()
    result = bench.study(lambda: inspect_attention(port, 768, layer))
    work = f"inspect_attention on a GPT-2 layer in {dtype}, {next(iter(wanted), 'a match')}"
    bench.target(work, "CPU seconds", process_time() - start, "<=", 30 if bug else 10)
    bench.target(work, "peak MB", peak_megabytes(), "<=", 2000)
    assert (result.verdict, codes(result)) == ("differs" if bug else "matches", wanted), result
