"""A part that is tiny or absent is no reason to refuse, unless rounding really hides the model."""

import numpy as np
import pytest

from attention_claims import NotConverged, NotIdentifiable, reference
from attention_claims.harness.truth.models import Attention, Transformer
from attention_claims.reference import textbook
from attention_claims.reference.feed_forward import NotLinear, Walk

from .models import error_in_w, function, head, oracle_of

W, V = head(2)


def outputs(A, w):
    """Of a net of width 2, on the same 100 inputs each time."""
    return np.maximum(np.random.default_rng(0).normal(size=(100, 2)) @ A, 0) @ w


def two_subspaces(R, faintness):
    bases = [R[:, :2], R[:, 2:]]
    heads = [(P @ W @ P.T, size * P @ V) for P, size in zip(bases, [1, faintness], strict=True)]
    return heads, reference.learn_orthogonal_heads(oracle_of(function(heads), 4), bases=bases)


def test_a_faint_head_is_hidden_only_by_heads_that_share_its_coordinates():
    heads, found = two_subspaces(np.eye(4), 1e-30)
    assert error_in_w(found, heads) < 1e-12
    with pytest.raises(NotIdentifiable, match=r"bases\[1\]"):
        two_subspaces(np.linalg.qr(head(4)[0])[0], 1e-30)


@pytest.mark.parametrize(("size", "digits"), [(50, None), (1e6, 100)])
def test_large_heads_that_cancel_leave_no_canonical_head(size, digits):
    oracle = oracle_of(function([(size * W, V), (size * W, -V)]), 2, digits)
    assert reference.learn_multi_head(oracle, max_heads=2, norm_bound=size, rng=0) == []


@pytest.mark.parametrize("faintness", 10.0 ** -np.arange(5, 15))
def test_a_faint_unit_does_not_stop_the_walk(faintness):
    A, w = np.array([[1.0, -0.3], [0.2, 0.9]]), np.array([1.0, faintness])

    def transformer(X):
        return np.maximum(np.stack([function([(W, a)])(X) for a in A.T], axis=1), 0) @ w

    _, found_A, found_w = reference.learn_transformer(oracle_of(transformer, 2), max_units=2, rng=0)
    miss = outputs(found_A, found_w) - outputs(A, w)
    assert abs(miss).max() < 1e-8  # half of the digits, as the learner checks for itself


def test_units_that_nearly_cancel_are_recovered():
    a, w = np.array([1.0, -0.5]), np.array([0.7, -0.700_007])
    model = Transformer(np.eye(2)[None], np.stack([a, a], axis=1)[None], w)
    _, A, signs = reference.learn_transformer(oracle_of(model.answer, 2), max_units=2, rng=0)
    assert A @ signs == pytest.approx(a * w.sum(), rel=1e-6)  # five digits cancel


@pytest.mark.parametrize("learner", [reference, textbook])
@pytest.mark.parametrize("seed", range(5))
def test_units_whose_jumps_add_up_to_zero_are_found(learner, seed):
    A, w = np.array([[1, -1, 1], [-0.3, 0, 0.3]]), np.array([1.0, -2, 1])
    oracle = oracle_of(Transformer(W[None], A[None], w).answer, 2)
    _, found_A, found_w = learner.learn_transformer(oracle, max_units=3, rng=seed)
    miss = outputs(found_A, found_w) - outputs(A, w)
    assert abs(miss).max() < 1e-7  # half of the digits; without the three units it is over 0.1


def test_a_net_that_one_fresh_query_has_refuted_is_never_returned():
    model, lies = Transformer(W[None], np.eye(2)[None], V), iter([1.0])

    def answer(X):  # only fresh queries have five tokens
        return model.answer(X) + (next(lies, 0) if X.shape[1] == 5 else 0)

    with pytest.raises(NotConverged, match="disagrees with fresh queries"):
        reference.learn_transformer(oracle_of(answer, 2), max_units=2, rng=0)


@pytest.mark.parametrize("seed", range(3))
def test_a_faint_odd_part_does_not_spoil_the_check_of_a_flat_head(seed):
    a, w = np.array([1.3, -0.7]), np.array([1.000_016, 0.999_989])
    model = Transformer(np.zeros((1, 2, 2)), np.stack([a, -a], axis=1)[None], w)
    _, A, signs = reference.learn_transformer(oracle_of(model.answer, 2), max_units=2, rng=seed)
    assert A @ signs == pytest.approx(a * (w[0] - w[1]), rel=1e-6)  # five digits cancel


def test_a_faint_unit_among_many_is_found_after_an_unlucky_walk(monkeypatch):
    angles, w = np.array([0, 0.006, 0.012, 1, 2]), np.array([1, 0.003, -1, 1, 1])
    A = np.stack([np.cos(angles), np.sin(angles)])
    model, net = Transformer(np.eye(2)[None], A[None], w), Walk.net

    def unlucky(walk, stops):
        monkeypatch.setattr(Walk, "net", net)
        raise NotLinear

    for seed in range(10):
        monkeypatch.setattr(Walk, "net", unlucky)
        found = reference.learn_transformer(oracle_of(model.answer, 2), max_units=5, rng=seed)
        assert found[1] @ found[2] == pytest.approx(A @ w)


def test_heads_that_are_a_right_angle_apart_are_recovered():
    W = np.array([[[1, 1], [0, 0]], [[-1, -1], [0, 0]], [[-1, 1], [0, 0]]])
    oracle = oracle_of(Attention.of((W_h, [1, 1]) for W_h in W).function(100), 2, 100)
    found = reference.learn_multi_head(oracle, max_heads=3, rng=0)
    assert sorted(W_h.astype(float).round(12).tolist() for W_h, _ in found) == sorted(W.tolist())
