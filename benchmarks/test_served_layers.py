"""Sublayers as `transformers` runs them in float32. The first run downloads SmolLM2 and GPT-2.

Each layer's case leaves its result in pytest's cache, where the summary and the headline find it.
So a run can be resumed, and they measure any layer that is missing there.
"""

import hashlib
import inspect
import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from statistics import median
from time import process_time

import numpy as np
import pytest

from attention_claims import AttentionLayer, recover_layer
from attention_claims.contract.errors import Refusal
from attention_claims.harness.checking.distance import relative_error
from attention_claims.layers.recovery import served_method
from attention_claims.layers.recovery.served_models import TrainedModel, head_errors

from .bench import peak_megabytes, reset_peak_memory

SMOL, GPT2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"
GOALS = {SMOL: (30, 27, 1e-3), GPT2: (12, 10, 1e-2)}
"""The model's layers, how many of them are to be recovered, and to what error on real text."""
LAYERS = [(name, index) for name, (count, _, _) in GOALS.items() for index in range(count)]
ON_TEXT = "error on text"

loaded = lru_cache(maxsize=1)(TrainedModel)


def short(name):
    return str(name).split("/")[-1]


class Layers:
    """Recovered layers and their figures, kept apart for each seed and version of the learner."""

    def __init__(self, config):
        self.seed = config.option.claims_seed or 0
        sources = sorted(Path(inspect.getfile(served_method)).parent.glob("*.py"))
        version = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
        self.folder = config.cache.mkdir(f"served-{version[:12]}-{self.seed}")

    def path(self, name, index, suffix):
        return self.folder / f"{short(name)}-{index}.{suffix}"

    def measure(self, name, index):
        sublayer, row = loaded(name).sublayer(index), {"model": short(name), "layer": index}
        reset_peak_memory()
        start = process_time()
        try:
            found = sublayer.recover(rng=np.random.default_rng([self.seed, index]))
        except Refusal as refusal:
            row["refused"] = str(refusal)
        else:
            cost = {"CPU seconds": process_time() - start, "peak MB": peak_megabytes()}
            _, in_scores, in_values = np.max(head_errors(sublayer.true_layer(), found.layer), 0)
            row |= {ON_TEXT: sublayer.error_on_text(found), "residual": found.residual}
            row |= {"worst W": in_scores, "worst O": in_values}
            row |= {"queries": found.queries, "tokens": found.tokens, **cost}
            found.save(self.path(name, index, "npz"))
        self.path(name, index, "json").write_text(json.dumps(row), encoding="utf-8")
        return row

    def rows(self, name):
        paths = [self.path(name, index, "json") for index in range(GOALS[name][0])]
        return [
            json.loads(path.read_bytes()) if path.exists() else self.measure(name, index)
            for index, path in enumerate(paths)
        ]

    def load(self, name, index):
        with np.load(self.path(name, index, "npz")) as file:
            ours = {key[6:]: file[key][()] for key in file if key.startswith("layer.")}
            return AttentionLayer(**ours), float(file["norm_eps"])


@pytest.fixture
def layers(request, bench):
    bench.reference_only()
    pytest.importorskip("transformers")
    return Layers(request.config)


def test_small_served_layer(bench, draw):
    bench.reference_only()
    q, k, v, o = draw.normal(4, 32, 32) / 32**0.5
    layer = AttentionLayer(q=q, k=k[:16], v=v[:16], o=o, num_heads=4, num_kv_heads=2, causal=True)
    layer, X = replace(layer, rope="half"), draw.normal(4, 64, 32)

    def fn(X):
        return (X + layer(X / np.sqrt((X**2).mean(-1, keepdims=True) + 1e-5))).astype(np.float32)

    told = {"norm": "rms", "norm_eps": 1e-5, "skip": True, "rope_frequencies": layer.frequencies}
    found = bench.study(
        lambda: recover_layer(fn, 32, head_size=8, **told, max_length=64, rng=draw.rng)
    )
    error = relative_error(found(X) - X, fn(X) - X)
    work = "recover_layer, a random layer of d = 32 with float32 outputs"
    bench.target(work, "relative error", error, "<=", 1e-4)
    assert error <= 1e-3  # the default tolerance


@pytest.mark.full_size
@pytest.mark.parametrize(("name", "index"), LAYERS, ids=short)
def test_served_layer(bench, layers, name, index):
    row = bench.study(lambda: layers.measure(name, index))
    bench.table(
        "Served layers, one by one",
        "Errors are relative. W is compared at distances 0, 1 and 100, with the query bias, and O "
        "is the value-output matrix; both are the worst head's. The residual is the learner's own.",
        [row],
    )
    assert "refused" in row or row[ON_TEXT] <= GOALS[name][2], "wrong, and not refused"


@pytest.mark.full_size
@pytest.mark.parametrize("name", GOALS, ids=short)
def test_served_summary(bench, layers, name):
    (count, wanted, accuracy), work = GOALS[name], f"recover_layer, {short(name)}"
    rows = [row for row in bench.study(lambda: layers.rows(name)) if "refused" not in row]
    right = sum(row[ON_TEXT] <= accuracy for row in rows)
    bench.target(work, f"layers within {accuracy:g} on text", right, ">=", wanted)
    assert right == len(rows) > 0, "a layer is wrong and not refused, or all are refused"

    def most(column):
        return max(row[column] for row in rows)

    for column, bound in {"queries": 150_000, "CPU seconds": 120, "peak MB": 4000}.items():
        bench.target(work, f"most {column}", most(column), "<=", bound)
    further = sum(row[ON_TEXT] <= 1e-4 and row["queries"] <= 20_000 for row in rows)
    summary = {"model": short(name), "recovered": f"{right} of {count}"}
    summary |= {"within 1e-4 in 20,000 queries": f"{further} of {count}"}
    summary |= {"median error": median(row[ON_TEXT] for row in rows), "worst error": most(ON_TEXT)}
    bench.table(
        "Served layers",
        "x + attention(norm(x)) as `transformers` runs it in float32, with H unknown. The error is "
        "that of the attention's output on 512 tokens of real text. Costs are those of the dearest "
        "layer, and include the oracle's time and the whole model's memory. We aimed for 1e-4 "
        "in 20,000 queries on every layer, which was a stretch.",
        [summary | {key: most(key) for key in ("queries", "tokens", "CPU seconds", "peak MB")}],
    )


@pytest.mark.full_size
def test_served_layers_in_place(bench, layers):
    model, rows = loaded(SMOL), layers.rows(SMOL)
    torch, passages = model.torch, model.text.split(model.length)
    following = torch.cat([passage[1:] for passage in passages])

    def logits():
        return torch.cat([model.module(passage[None]).logits[0, :-1] for passage in passages])

    def put_in_place(index):
        sublayer, (layer, eps), seen = model.sublayer(index), layers.load(SMOL, index), []

        def recovered(*_):
            x = seen.pop().double()
            z = x / (x.square().mean(-1, keepdim=True) + eps).sqrt()
            return torch.from_numpy(layer(z)).float(), None

        yield sublayer.norm.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
        yield sublayer.attention.register_forward_hook(recovered)

    own = logits()
    hooks = [hook for row in rows if "refused" not in row for hook in put_in_place(row["layer"])]
    try:
        ours = bench.study(logits)
    finally:
        for hook in hooks:
            hook.remove()

    agreement = float((own.argmax(1) == ours.argmax(1)).double().mean())
    left = [str(row["layer"]) for row in rows if "refused" in row]
    work = f"{short(SMOL)} with its attention recovered"
    bench.target(work, "layers replaced", len(rows) - len(left), ">=", len(rows))
    bench.target(work, "share of next tokens that agree", agreement, ">=", 0.99)
    before, after = (
        float(torch.nn.functional.cross_entropy(scores, following).exp()) for scores in (own, ours)
    )
    row = {
        "layers replaced": len(rows) - len(left),
        "left as they were": ", ".join(left) or "none",
        "next tokens that agree": f"{round(agreement * len(own)):,} of {len(own):,}",
        "perplexity before": f"{before:.4f}",
        "perplexity after": f"{after:.4f}",
        "largest change of a logit": float((own - ours).abs().max()),
    }
    bench.table(
        "SmolLM2 with its attention recovered",
        "Each recovered sublayer, with its norm, stands in for the model's own, all at once. The "
        "text is the opening of Alice's Adventures in Wonderland, in passages of up to 512 tokens.",
        [row],
    )
    assert row["largest change of a logit"] > 0, "the recovered layers were not used"
