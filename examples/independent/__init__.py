"""A second implementation of the contract, written from the public docs alone."""

from .formulas import attention, clipped_logit
from .labels import learn_from_labels
from .multi_head import learn_multi_head, learn_multi_head_stable
from .nuclear_norm import min_nuclear_norm
from .one_head import learn_low_rank, learn_noisy, learn_orthogonal_heads, learn_single_head
from .transformer import learn_multi_head_transformer, learn_transformer

# Telling heads apart costs several digits for each head. Everything else is float64.
ARBITRARY_PRECISION = {
    "learn_multi_head",
    "learn_multi_head_stable",
    "learn_multi_head_transformer",
}

__all__ = [
    "ARBITRARY_PRECISION",
    "attention",
    "clipped_logit",
    "learn_from_labels",
    "learn_low_rank",
    "learn_multi_head",
    "learn_multi_head_stable",
    "learn_multi_head_transformer",
    "learn_noisy",
    "learn_orthogonal_heads",
    "learn_single_head",
    "learn_transformer",
    "min_nuclear_norm",
]
