"""`attention-claims recover`: hide one attention sublayer behind an oracle, and recover its heads.

The oracle takes real-valued tokens of our choice and answers in float64. This is no attack on a
text API.
"""

import argparse
import io
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from attention_claims.cli.arguments import natural, require_writable
from attention_claims.cli.progress import ProgressBar
from attention_claims.contract import Array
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

ACCURACY = 1e-6
CORNER = 64
"""The picture shows this many rows and columns of each W."""


def main(words: list[str]) -> int:
    options = _parser().parse_args(words)
    _check_outputs(options.save, options.plot)
    layer = AttentionLayer.from_checkpoint(options.model, options.layer)
    require_plain(layer)
    rng = np.random.default_rng(options.seed)
    d, rank, readout = layer.d, layer.head_size, rng.standard_normal(layer.d)
    counts = query_counts(d, layer.num_heads, rank)
    print(
        f"{options.model}, layer {options.layer}: d = {d}, {layer.num_heads} heads of size {rank}"
    )

    start = time.perf_counter()
    with ProgressBar(round(counts["free parameters"] * 23 // 20, -3) + 5000) as bar:
        function = last_token_function(layer, readout)
        found = recover(
            function, d, max_rank=rank, max_queries=options.max_queries, progress=bar, rng=rng
        )
    order, errors = zip(*head_errors(layer, readout, found.heads, found.query_biases), strict=True)
    print(
        f"Found {len(order)} heads in {time.perf_counter() - start:.0f} s, without being "
        "told how many."
    )
    print("\nhead  relative error (the worst of W, query bias and v)")
    print("\n".join(f"{h:>4}  {error:.1e}" for h, error in enumerate(errors)))
    print(
        f"\nresidual on fresh queries: {found.residual:.1e}\n\n{found.queries:>11,}  queries used"
    )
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
        write_atomically(options.plot, _picture(true_heads(layer, readout)[h][0][:, :d], W[h], h))
    return int(max(errors) > ACCURACY)


def _picture(true: Array, found: Array, head: int) -> bytes:
    from matplotlib.figure import Figure

    canvas, image = Figure(figsize=(11, 3.5), layout="constrained"), io.BytesIO()
    canvas.suptitle(f"The top left corner of W for head {head}, the least accurate")
    panels = {"true": true, "recovered": found, "difference": found - true}
    for axes, (title, W) in zip(canvas.subplots(1, 3), panels.items(), strict=True):
        corner = W[:CORNER, :CORNER]
        reach = np.quantile(abs(corner), 0.99)
        canvas.colorbar(axes.imshow(corner, cmap="RdBu_r", vmin=-reach, vmax=reach))
        axes.set(title=title, xlabel="query coordinate", ylabel="key coordinate")
    canvas.savefig(image, format="png", dpi=110, facecolor="white")
    return image.getvalue()


def _check_outputs(save: Path | None, plot: Path | None) -> None:
    """Before the work, not after it."""
    require_writable(save, plot)
    if plot and plot.suffix.lower() != ".png":
        raise ValueError(f"--plot writes a PNG, so {plot} must end in .png")
    if plot and not find_spec("matplotlib"):
        raise ValueError('--plot needs matplotlib: run `pip install ".[report]"` in the checkout')


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="attention-claims recover", description=__doc__)
    parser.add_argument("model", help="a Hugging Face name or a folder, such as GPT-2, BERT or ViT")
    parser.add_argument("--layer", type=int, default=0, help="counted from 0 (default: 0)")
    parser.add_argument("--save", type=Path, metavar="FILE.npz", help="write the heads")
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw true against recovered")
    parser.add_argument("--max-queries", type=int, default=DEFAULT_BUDGET, metavar="N")
    parser.add_argument("--seed", type=natural, default=0, metavar="N")
    return parser
