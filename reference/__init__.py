"""The reference implementation: each learner, written to be read beside its proof."""

from .low_rank import learn_low_rank
from .model import attention
from .noisy import clipped_logit, learn_noisy
from .nuclear_norm import min_nuclear_norm
from .single_head import learn_single_head

__all__ = [
    "attention",
    "clipped_logit",
    "learn_low_rank",
    "learn_noisy",
    "learn_single_head",
    "min_nuclear_norm",
]

ARBITRARY_PRECISION = frozenset(__all__) - {"learn_low_rank", "min_nuclear_norm"}
