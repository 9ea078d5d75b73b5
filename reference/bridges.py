"""Telling which decoded score belongs to which head.

A score is linear in u and in q, so each head's scores add across a bridge. Nothing else is safe:
the order of the scores changes from probe to probe, and heads with equal v have equal residues.
"""

import mpmath
import numpy as np

from attention_claims.contract.precision import ball_precision

from .decoding import SAFETY_FACTOR, Decoding, Inconsistent


def label(known: Decoding, new: Decoding, bridge: Decoding) -> Decoding:
    """`new`, with its heads in the order of `known`. `bridge` decodes the sum of their probes."""
    three = known, new, bridge

    # float64 rules out most of the H³ triples; the full precision judges the rest.
    a, b, c = np.ix_(*(one.scores.astype(float) for one in three))
    rough = SAFETY_FACTOR * sum(np.ix_(*(one.score_errors.astype(float) for one in three)))
    near = abs(a + b - c) <= rough + 1e-14 * (abs(a) + abs(b) + abs(c))
    with ball_precision(mpmath.mp.prec):
        triples = [
            (i, j, k)
            for i, j, k in np.argwhere(near)
            if abs(known.scores[i] + new.scores[j] - bridge.scores[k])
            <= SAFETY_FACTOR
            * (known.score_errors[i] + new.score_errors[j] + bridge.score_errors[k])
        ]

    heads = list(range(len(known.scores)))
    if len(triples) != len(heads) or any(
        sorted(side) != heads for side in zip(*triples, strict=True)
    ):
        raise Inconsistent("the scores do not add across a bridge in exactly one way")
    return new.reordered(np.array([j for _, j, _ in triples], dtype=int))
