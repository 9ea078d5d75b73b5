"""All heads from float64 answers, with H unknown, by saturating all but one of them.

The steps, a file each: `staircase` counts the heads; `plateaus` reads their values; `anchor`
finds where one head alone is unsaturated; `scores` reads its W there; `polish` refines small
models to rounding error; `verify` decides whether to believe the result. `learner` runs them,
`probe` measures for them, and `moves` says how far they may go.

Code outside this package uses only the names below.
"""

from ...arithmetic import MAX_WIDTH
from .learner import checked_rank, find_heads, learn_multi_head_by_saturation
from .probe import HUGE
from .verify import attention_scores, fresh_queries, outputs

__all__ = [
    "HUGE",
    "MAX_WIDTH",
    "attention_scores",
    "checked_rank",
    "find_heads",
    "fresh_queries",
    "learn_multi_head_by_saturation",
    "outputs",
]
