"""Trained weights, seen only through an oracle. The first run downloads GPT-2 and BERT."""

from time import perf_counter

import numpy as np
import pytest

from attention_claims import AttentionLayer, Oracle, recover, reference
from attention_claims.harness.checking.distance import head_error
from attention_claims.layers.heads import head_errors, last_token_function, query_counts, true_heads

from .bench import TimedOracle, peak_megabytes, reset_peak_memory

pytestmark = pytest.mark.full_size

GPT2, BERT = "openai-community/gpt2", "google-bert/bert-base-uncased"
LAYERS = [(GPT2, layer) for layer in range(12)] + [(BERT, layer) for layer in (0, 6, 11)]


def test_one_gpt2_head(bench, draw):
    bench.reference_only()
    whole = AttentionLayer.from_checkpoint(GPT2, 0)
    first = AttentionLayer(
        q=whole.q[:64], k=whole.k[:64], v=whole.v[:64], o=whole.o[:, :64], num_heads=1
    )
    layer, readout = first, draw.normal(768)
    ((W, v),), oracle = true_heads(layer, readout), Oracle(last_token_function(layer, readout), 768)
    given = {"max_rank": 64, "norm_bound": 1.5 * np.linalg.norm(W), "rng": draw.rng}

    start = perf_counter()
    head = bench.study(lambda: reference.learn_low_rank_optimal(oracle, **given))
    work, error = "learn_low_rank_optimal, GPT-2's first head", head_error(head, (W[:, :768], v))
    bench.target(work, "seconds", perf_counter() - start, "<=", 5)
    bench.target(work, "queries", oracle.queries, "==", 94_976)
    bench.target(work, "relative error", error, "<=", 1e-10)
    assert error < 1e-6


@pytest.mark.parametrize(("model", "index"), LAYERS, ids=lambda value: str(value).split("/")[-1])
def test_whole_layer(bench, draw, model, index):
    bench.reference_only()
    layer, readout = AttentionLayer.from_checkpoint(model, index), draw.normal(768)
    timed = TimedOracle(Oracle(last_token_function(layer, readout), 768), bench.say)
    reset_peak_memory()
    start = perf_counter()
    found = bench.study(lambda: recover(timed, 768, max_rank=64, rng=draw.rng))
    seconds, megabytes = perf_counter() - start, peak_megabytes()

    error = max(error for _, error in head_errors(layer, readout, found.heads, found.query_biases))
    counts = query_counts(768, 12, 64)
    figures = {
        "worst error": (error, 1e-6),
        "queries a parameter": (found.queries / counts["free parameters"], 1.2),
        "seconds": (seconds, 120),
        "peak MB": (megabytes, 4000),
    }
    for name, (value, bound) in figures.items() if model == GPT2 else ():
        bench.target("recover, GPT-2's worst layer", name, value, "<=", bound)
    row = {"model": model, "layer": index, "queries": found.queries}
    bench.table(
        "Whole layers of trained models",
        "All 12 heads at once with their biases, H unknown, a rank bound of 64, and one random mix "
        "of the last token's outputs as the answer. Errors are the worst head's, in W, the query "
        f"bias and v. Queries by formula: {'; '.join(f'{k}: {n:,}' for k, n in counts.items())}.",
        [
            row
            | {name: value for name, (value, _) in figures.items()}
            | {"in the oracle": timed.seconds}
        ],
    )
    assert error < 1e-6


def test_torch_module(bench, draw):
    bench.reference_only()
    torch = pytest.importorskip("torch")

    def worst_error():
        module = torch.nn.MultiheadAttention(16, 4, dtype=torch.float64)
        for parameter in module.parameters():
            parameter.data = torch.from_numpy(draw.normal(*parameter.shape) / 4)
        found, readout = recover(module, 16, rng=draw.rng), draw.normal(16)
        heads = [(W, M @ readout) for W, M in found.heads]
        layer = AttentionLayer.from_torch(module)
        return max(error for _, error in head_errors(layer, readout, heads, found.query_biases))

    error = bench.study(lambda: max(worst_error() for _ in range(10)))
    bench.target(
        "recover, 10 of MultiheadAttention(16, 4) with biases", "worst error", error, "<=", 1e-6
    )
    assert error < 1e-6
