"""A frozen dataclass that answers with vectors, under a plain check. Its result is a dataclass."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from attention_claims.authoring import Claim, Evidence, Function, Model, Origin, Setting, check

SETTINGS = {"d": Setting(3, 1, 16, "the width")}
CLAIM = Claim(
    "vector-head",
    "Values may be vectors.",
    "none",
    Origin.OURS,
    2,
    SETTINGS,
    reference="learners.py",
)
LEARNER = Function("learn_vector_head", (), "parameters", lambda k: k.d + k.d**2)


@dataclass(frozen=True)
class VectorHead(Model):
    W: np.ndarray
    V: np.ndarray
    kernel: str = "softmax"

    def answer(self, X):
        weights = softmax(np.einsum("bni,ij,bj->bn", X, self.W, X[:, -1]), axis=1)
        return np.einsum("bn,bnm->bm", weights, X @ self.V)


@check(Evidence.PROPERTY, judges=LEARNER)
def test_recovery(impl, draw, settings):
    """d + d² queries give W and V."""
    d = settings.d
    run = impl.solve(draw.instance(LEARNER, VectorHead(draw.matrix(d), draw.normal(d, 2))), 1e-9)
    impl.spends(run, d + d**2)
