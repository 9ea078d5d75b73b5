"""`verify_head` passes what the one-head learners get right, and nothing else."""

import numpy as np
import pytest

from attention_claims import NotIdentifiable, Oracle, reference

from .models import function, head, labels_of, oracle_of

D = 4
(W, V), OTHER = head(D), head(D, 1)
ONE = function([(W, V)])

NOT_ONE_HEAD = {
    "two-heads": function([(W, V), (OTHER[0], V / 2)]),
    "opposite-heads": function([(W, V / 2), (-W, V / 2)]),  # like W = 0, on two tokens
    "bias": lambda X: ONE(X) + 0.003,
    "query-bias": lambda X: function([(np.pad(W, (0, 1)) + np.eye(5, k=4) / 50, np.append(V, 0))])(
        np.concatenate([X, 0 * X[..., :1] + 1], axis=2)
    ),
    "skip": lambda X: ONE(X) + X[:, -1] @ V / 50,
    "window of 3": lambda X: ONE(X[:, -3:]),
    "window of 64": lambda X: ONE(X[:, -64:]),
}

NOISY = {"norm_bound": 2, "margin": 0.2, "eps_w": 0.1, "eps_v": 0.1}
ROUTES = {
    "float64": (oracle_of, reference.learn_single_head, {}, None),
    "50-digits": (lambda fn, d: oracle_of(fn, d, 50), reference.learn_single_head, {}, None),
    "tolerance": (
        lambda fn, d: oracle_of(fn, d, noise=1e-6),
        reference.learn_single_head,
        {},
        None,
    ),
    "noisy": (lambda fn, d: oracle_of(fn, d, noise=1.5e-5), reference.learn_noisy, NOISY, 0.1),
    "labels": (
        labels_of,
        reference.learn_from_labels,
        {"norm_bound": 20, "margin": 0.1, "eps": 1e-6},
        1e-6,
    ),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_learned_head_passes(route):
    wrap, learn, options, eps = ROUTES[route]
    for seed, norm in enumerate([0, 2]):
        oracle = wrap(function([head(D, seed, norm=norm)]), D)
        found, spent = learn(oracle, **options), oracle.queries
        reference.verify_head(oracle, found, eps=eps, rng=seed)
        assert 0 < oracle.queries - spent <= 36


@pytest.mark.parametrize("fault", NOT_ONE_HEAD)
@pytest.mark.parametrize("route", ROUTES)
def test_another_function_is_refused(route, fault):
    wrap, learn, options, eps = ROUTES[route]
    oracle = wrap(NOT_ONE_HEAD[fault], D)
    # A bias is more than labels or noise let a learner absorb, so those check the true head.
    found = (W, V) if eps and fault == "bias" else learn(oracle, **options)
    with pytest.raises(NotIdentifiable, match="several heads, a bias or a skip"):
        reference.verify_head(oracle, found, eps=eps, rng=0)


def test_no_query_is_longer_than_max_length():
    reference.verify_head(Oracle(NOT_ONE_HEAD["window of 3"], D), (W, V), max_length=3, rng=0)


def test_the_allowance_follows_the_digits_of_the_head():
    oracle = oracle_of(function([head(10, rank=1)]), 10, digits=50)
    reference.verify_head(oracle, reference.learn_low_rank(oracle, max_rank=1, rng=0), rng=0)
    found, v = reference.learn_single_head(oracle)
    with pytest.raises(NotIdentifiable, match="further off"):
        reference.verify_head(oracle, (found + 1e-18, v), rng=0)


def test_a_wrong_head_and_bad_arguments_are_named():
    with pytest.raises(NotIdentifiable, match="misses a fresh answer"):
        reference.verify_head(Oracle(ONE, D), (W.T, V), rng=0)
    with pytest.raises(ValueError, match="shapes"):
        reference.verify_head(Oracle(ONE, D), head(3))
    with pytest.raises(ValueError, match="pass the eps"):
        reference.verify_head(labels_of(ONE, D), (W, V))
