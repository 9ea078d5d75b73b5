"""`attention-claims recover --served`: the sublayer as `transformers` runs it, in float32."""

import argparse
import time

from attention_claims.cli.progress import ProgressBar
from attention_claims.cli.recover_picture import picture
from attention_claims.layers.layer import AttentionLayer
from attention_claims.layers.recovery.served import DEFAULT_BUDGET, expected_queries
from attention_claims.layers.recovery.served_models import (
    TrainedModel,
    head_errors,
    head_matrices,
    require_within_limits,
)
from attention_claims.results.files import write_atomically

ACCURACY = 1e-3
"""On real text. It is the tolerance of the learner's own verification."""


def recover_served(layer: AttentionLayer, options: argparse.Namespace) -> int:
    require_within_limits(layer)
    sublayer = TrainedModel(options.model).sublayer(options.layer)
    print(
        f"{options.model}, layer {options.layer}, in float32: d = {layer.d}, "
        f"{layer.num_heads} heads of size {layer.head_size}"
    )

    start = time.perf_counter()
    with ProgressBar(expected_queries(layer.d, layer.num_heads)) as bar:
        budget = DEFAULT_BUDGET if options.max_queries is None else options.max_queries
        found = sublayer.recover(max_queries=budget, progress=bar, rng=options.seed)
    print(
        f"Found {found.layer.num_heads} heads in {time.perf_counter() - start:.0f} s, without "
        "being told how many."
    )

    truth, on_text = sublayer.true_layer(), sublayer.error_on_text(found)
    matches, in_scores, in_values = zip(*head_errors(truth, found.layer), strict=True)
    print("\nhead  relative error in the scores' W  in the value-output matrix")
    for h in range(layer.num_heads):
        print(f"{h:>4}  {in_scores[h]:>31.1e}  {in_values[h]:>26.1e}")
    print(f"\nresidual on fresh queries: {found.residual:.1e}")
    print(f"error of the attention on {sublayer.model.length} tokens of real text: {on_text:.1e}")
    print(f"\n{found.queries:,} queries used, of {found.tokens:,} tokens in all")

    if options.save:
        found.save(options.save)
    if options.plot:
        h = in_scores.index(max(in_scores))
        true, recovered = head_matrices(truth, h)[0], head_matrices(found.layer, matches[h])[0]
        write_atomically(options.plot, picture(true[0, :, :-1], recovered[0, :, :-1], h))
    return int(not on_text <= ACCURACY)
