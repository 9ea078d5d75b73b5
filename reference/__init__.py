"""The reference implementation: the procedures of `textbook`, made safe in floating point.

Read `textbook` first. Each learner here checks its arguments, scales its probes to the model, and
refuses rather than return noise. The guards that refuse are named `require_…`.
"""

from . import textbook as textbook
from .beyond.margin_free import learn_noisy_margin_free, learn_noisy_sharp
from .beyond.optimal_low_rank import learn_low_rank_optimal
from .beyond.saturation import learn_multi_head_by_saturation
from .labels import learn_from_labels
from .low_rank import learn_low_rank
from .model import attention
from .multi_head import learn_multi_head, learn_multi_head_stable
from .noisy import clipped_logit, learn_noisy
from .nuclear_norm import min_nuclear_norm
from .orthogonal import learn_orthogonal_heads
from .single_head import learn_single_head
from .transformer import learn_multi_head_transformer, learn_transformer
from .verification import verify_head

__all__ = [
    "attention",
    "clipped_logit",
    "learn_from_labels",
    "learn_low_rank",
    "learn_low_rank_optimal",
    "learn_multi_head",
    "learn_multi_head_by_saturation",
    "learn_multi_head_stable",
    "learn_multi_head_transformer",
    "learn_noisy",
    "learn_noisy_margin_free",
    "learn_noisy_sharp",
    "learn_orthogonal_heads",
    "learn_single_head",
    "learn_transformer",
    "min_nuclear_norm",
    "verify_head",
]

ARBITRARY_PRECISION = frozenset(textbook.__all__) - {"learn_low_rank", "min_nuclear_norm"}
