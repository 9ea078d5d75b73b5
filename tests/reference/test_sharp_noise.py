"""Recovery under noise with B in place of B²: the sharp learner, and the swap of two scales."""

from itertools import product

import mpmath
import numpy as np
import pytest

from attention_claims import NotIdentifiable, Oracle, PrecisionLost, reference
from attention_claims.reference import textbook

from .models import function, head

EPS = 0.5
TARGETS = {"eps_w": EPS, "eps_v": EPS}


def hostile(W, v, tau, push=1, digits=None):
    """Its noise shrinks v and moves every attention weight the same way, or does the opposite."""

    def ask(X):
        assert np.linalg.norm(X.astype(float), axis=2).max() <= 1 + 1e-12
        signal = X[:, 0] - X[:, 1] if X.shape[1] == 2 else -X[:, 0]
        return function([(W, v)])(X) + push * tau * np.sign((signal @ v).astype(float))

    return Oracle(ask, len(v), digits=digits, tolerance=tau)


@pytest.mark.parametrize("learners", [reference, textbook])
@pytest.mark.parametrize(("d", "B"), list(product([1, 2, 9], [2, 1000])))
def test_the_sharp_learner_meets_its_bound_and_count(learners, d, B):
    (spread, dense), E = head(d, norm=B), np.eye(d)
    for W, v, push in product([spread, B * np.outer(E[0], E[-1])], [dense, -0.1 * E[0]], [1, -1]):
        nu = np.linalg.norm(v)
        oracle = hostile(W, v, nu * EPS / (400 * B * d), push)
        more = {"min_norm": nu, **TARGETS} if learners is reference else {}
        found = learners.learn_noisy_sharp(oracle, norm_bound=B, **more)
        assert max(np.linalg.norm(found[0] - W), np.linalg.norm(found[1] - v)) <= EPS
        assert oracle.queries == d + 1 + d**2


def test_the_sharp_learner_keeps_its_digits():
    (W, v), eps = head(3), mpmath.mpf("1e-40")
    oracle = hostile(W, v, eps / 5000, digits=60)
    found, _ = reference.learn_noisy_sharp(oracle, norm_bound=2, min_norm=0.9, eps_w=eps, eps_v=eps)
    assert abs(found - W).max() < eps / 3


@pytest.mark.parametrize(
    ("size", "length", "tau", "eps_w", "refusal", "cause"),
    [
        (1, 1, 1.01 * EPS / (400 * 2 * 3), EPS, PrecisionLost, "these targets need"),
        (1, 1, 0.2, 1e6, PrecisionLost, "these targets need"),
        (1, 0.9, 1e-6, EPS, NotIdentifiable, "below min_norm"),
        (50, 1, 1e-6, EPS, NotIdentifiable, "larger than norm_bound"),
    ],
)
def test_the_sharp_learner_names_a_broken_hypothesis(size, length, tau, eps_w, refusal, cause):
    W, v = head(3, norm=size)
    with pytest.raises(refusal, match=cause):
        reference.learn_noisy_sharp(
            hostile(W, v * length, tau), norm_bound=2, min_norm=1, eps_w=eps_w, eps_v=EPS
        )


def test_swapping_the_scales_gains_a_factor_of_b():
    B, d = 1000, 4
    (W, _), v = head(d, norm=B), np.full(d, 0.5)

    def error(**scales):
        oracle = hostile(W, v, 0.5 * EPS / (80 * B * d))
        return np.linalg.norm(textbook.learn_noisy(oracle, norm_bound=B, **scales)[0] - W)

    assert error(a=1 / B, b=0.5) <= EPS < error()
