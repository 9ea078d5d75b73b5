"""Hypothesis strategies. They draw sizes and seeds, then build a model that meets the hypotheses.

Matrices drawn entry by entry would mostly be singular or out of scale.
"""

import numpy as np
from hypothesis import strategies as st

from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.truth.models import Attention

seeds = st.integers(0, 2**32 - 1)


@st.composite
def heads(choose: st.DrawFn, max_d: int = 5) -> Attention:
    """One head with v ≠ 0: W of any rank and a norm from 0.1 to 4, v with any pattern of zeros."""
    d, draw = choose(st.integers(1, max_d)), Draw(choose(seeds))
    W = draw.matrix(d, choose(st.floats(0.1, 4)), rank=choose(st.integers(0, d)))
    support = choose(st.sets(st.integers(0, d - 1), min_size=1))
    v = draw.signs(d) * draw.rng.uniform(0.2, 2, d) * np.isin(range(d), list(support))
    return Attention.of([(W, v)])
