"""A model of one's own: a head with a bias, and a term for the last position.

Statement
    Let f(X) = softmax(X W x_N + p·e_N) · (X v) + c. Then 2 + d + d² queries give (W, v, p, c).
Assumptions
    v ≠ 0.
Source
    An example.
"""

import numpy as np

from attention_claims.authoring import Claim, Function, Model, Origin, Setting, theorem

CLAIM = Claim(
    id="biased-head",
    statement="If v ≠ 0, then 2 + d + d² queries recover a head with a bias and a position term.",
    source="example",
    origin=Origin.OURS,
    position=910,
    settings={"d": Setting(4, 1, 64, "the width of a token")},
    reference="biased_learner.py",
)


class BiasedHead(Model):
    W: np.ndarray
    v: np.ndarray
    p: float
    c: float

    def answer(self, X):
        scores = np.einsum("bni,ij,bj->bn", X, self.W, X[:, -1])
        scores[:, -1] += self.p
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        return (weights * (X @ self.v)).sum(axis=1) / weights.sum(axis=1) + self.c


LEARNER = Function(
    "learn_biased_head",
    arguments=(),
    returns="parameters",
    queries=lambda k: 2 + k.d + k.d**2,
    longest=lambda k: 2,
)


@theorem(judges=LEARNER)
def test_guarantee(given, learn, expect):
    """2 + d + d² queries of at most two tokens recover all four parameters."""
    d = given.size("d")
    W, v = given.matrix(d), given.vector(d, nonzero=True)
    p, c = given.number(-2, 2), given.number(-2, 2)

    run = learn(BiasedHead(W, v, p, c))

    expect.exact(run)
    expect.queries(run, 2 + d + d**2, tokens=2)
