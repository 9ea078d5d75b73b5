"""The compact reference: each procedure as it is stated, to be read first, beside the papers.

Nothing here scales a probe to the model, checks an argument or refuses. Outside a theorem's
hypotheses a procedure returns whatever its formulas give, which may be NaN. The functions of the
same names in `attention_claims.reference` are these procedures, made safe in floating point.

Start with `probes`, which holds the idea that almost every procedure uses.
"""

from .beyond import learn_low_rank_optimal, learn_noisy_margin_free, learn_noisy_sharp
from .labels import learn_from_labels
from .low_rank import learn_low_rank, min_nuclear_norm
from .model import attention
from .multi_head import learn_multi_head, learn_multi_head_stable
from .noisy import clipped_logit, learn_noisy
from .single_head import learn_orthogonal_heads, learn_single_head
from .transformer import learn_multi_head_transformer, learn_transformer

__all__ = [
    "attention",
    "clipped_logit",
    "learn_from_labels",
    "learn_low_rank",
    "learn_low_rank_optimal",
    "learn_multi_head",
    "learn_multi_head_stable",
    "learn_multi_head_transformer",
    "learn_noisy",
    "learn_noisy_margin_free",
    "learn_noisy_sharp",
    "learn_orthogonal_heads",
    "learn_single_head",
    "learn_transformer",
    "min_nuclear_norm",
]

ARBITRARY_PRECISION = True
"""The convex program is solved in float64, which is all that the contract asks of it."""
