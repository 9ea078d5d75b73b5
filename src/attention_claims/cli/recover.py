"""`attention-claims recover`: hide one attention sublayer behind an oracle, and recover its heads.

The oracle takes real-valued tokens of our choice. It answers in float64 or, with --served, as
`transformers` runs the sublayer in float32. This is no attack on a text API.
"""

import argparse
import io
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from attention_claims.cli.arguments import natural
from attention_claims.cli.progress import ProgressBar
from attention_claims.cli.recover_picture import picture
from attention_claims.cli.recover_served import recover_served
from attention_claims.layers.heads import (
    head_errors,
    last_token_function,
    query_counts,
    require_plain,
    true_heads,
)
from attention_claims.layers.layer import AttentionLayer
from attention_claims.layers.recovery import DEFAULT_BUDGET, recover
from attention_claims.results.files import FORMAT, write_atomically
from attention_claims.results.output import require_writable

ACCURACY = 1e-6


def main(words: list[str]) -> int:
    options = _parser().parse_args(words)
    _check_outputs(options.save, options.plot, options.model)
    layer = AttentionLayer.from_checkpoint(options.model, options.layer)
    return recover_served(layer, options) if options.served else _recover_plain(layer, options)


def _recover_plain(layer: AttentionLayer, options: argparse.Namespace) -> int:
    try:
        require_plain(layer)
    except ValueError as error:
        raise ValueError(f"{error}{': try --served' * bool(layer.rope)}") from None
    rng = np.random.default_rng(options.seed)
    d, rank, readout = layer.d, layer.head_size, rng.standard_normal(layer.d)
    counts = query_counts(d, layer.num_heads, rank)
    print(
        f"{options.model}, layer {options.layer}: d = {d}, {layer.num_heads} heads of size {rank}"
    )

    start = time.perf_counter()
    with ProgressBar(round(counts["free parameters"] * 23 // 20, -3) + 5000) as bar:
        function = last_token_function(layer, readout)
        budget = DEFAULT_BUDGET if options.max_queries is None else options.max_queries
        found = recover(function, d, max_rank=rank, max_queries=budget, progress=bar, rng=rng)
    order, errors = zip(*head_errors(layer, readout, found.heads, found.query_biases), strict=True)
    print(
        f"Found {len(order)} heads in {time.perf_counter() - start:.0f} s, without being "
        "told how many."
    )
    print("\nhead  relative error (the worst of W, query bias and v)")
    print("\n".join(f"{h:>4}  {error:.1e}" for h, error in enumerate(errors)))
    print(f"\nresidual on fresh queries: {found.residual:.1e}")
    print(f"verified up to {found.max_length} tokens and scores of {found.max_score:,.0f}")
    print(f"\n{found.queries:>11,}  queries used")
    print("\n".join(f"{count:>11,}  {name}" for name, count in counts.items()))

    W, v = (np.array([found.heads[k][part] for k in order]) for part in (0, 1))
    if options.save:
        biases, file = [found.query_biases[k] for k in order], io.BytesIO()
        np.savez(
            file, format=FORMAT, W=W, v=v, query_bias=biases, offset=found.offset, readout=readout
        )
        write_atomically(options.save, file.getvalue())
    if options.plot:
        h = int(np.argmax(errors))
        write_atomically(options.plot, picture(true_heads(layer, readout)[h][0][:, :d], W[h], h))
    return int(max(errors) > ACCURACY)


def _check_outputs(save: Path | None, plot: Path | None, model: str) -> None:
    """Before the work, not after it."""
    require_writable(save, plot, inputs=[Path(model).expanduser()])
    if plot and plot.suffix.lower() != ".png":
        raise ValueError(f"--plot writes a PNG, so {plot} must end in .png")
    if plot and not find_spec("matplotlib"):
        raise ValueError('--plot needs matplotlib: run `pip install ".[report]"` in the checkout')


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="attention-claims recover", description=__doc__)
    parser.add_argument("model", help="a Hugging Face name or a folder, such as GPT-2, BERT or ViT")
    parser.add_argument("--layer", type=int, default=0, help="counted from 0 (default: 0)")
    parser.add_argument(
        "--served",
        action="store_true",
        help="in float32, with its norm, skip connection and RoPE; for GPT-2 and the Llama family",
    )
    parser.add_argument("--save", type=Path, metavar="FILE.npz", help="write the heads")
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw true against recovered")
    parser.add_argument("--max-queries", type=int, metavar="N", help="refuse rather than ask more")
    parser.add_argument("--seed", type=natural, default=0, metavar="N")
    return parser
