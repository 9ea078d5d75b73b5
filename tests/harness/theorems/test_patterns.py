"""The generator reaches each kind of structure that the contract names, and not just once."""

from itertools import combinations

import numpy as np
import pytest
from numpy.linalg import norm, svdvals

from .test_given import STAGE, attempts

INSTANCES = 1500
D = 3


def model(given, expect):
    given.matrix(D)
    given.vector(D)
    given.matrices(3, D)
    given.choose("frame", lambda: np.hstack(given.subspaces(2, D)))


def is_zero(x, beside):
    return norm(x) < 1e-12 * norm(beside)


def some_pair(heads, related):
    return any(A.all() and related(A, B) for A, B in combinations(heads, 2))


KINDS = {
    "whole numbers": lambda W, **_: W.any() and (W % 1 == 0).all(),
    "a zero row": lambda W, **_: W.any() and not W.any(axis=1).all(),
    "symmetric": lambda W, **_: W.all() and (W == W.T).all(),
    "triangular": lambda W, **_: W[0].all() and not np.tril(W, -1).any(),
    "nilpotent": lambda W, **_: W.any() and not (W @ W @ W).any(),
    "repeated singular values": lambda W, **_: is_zero(np.diff(svdvals(W))[0], W),
    "equal heads": lambda heads, **_: some_pair(heads, np.array_equal),
    "nearly equal heads": lambda heads, **_: some_pair(
        heads, lambda A, B: 0 < norm(A - B) < 1e-5 * norm(A)
    ),
    "opposite heads": lambda heads, **_: some_pair(heads, lambda A, B: (A == -B).all()),
    "heads that share a row": lambda heads, **_: some_pair(
        heads, lambda A, B: (A == B).all(axis=1).sum() == 1
    ),
    "a sum that cancels": lambda v, **_: v.all() and is_zero(v.sum(), v),
    "v in the kernel": lambda W, v, **_: W.all() and is_zero(W @ v, norm(W) * v),
    "a basis that mixes some coordinates": lambda frame, **_: 3 < np.count_nonzero(frame) < 6,
    "a tiny part": lambda v, **_: 0 < abs(v).min() < 1e-6 * abs(v).max(),
    "a tiny scale": lambda W, **_: 0 < norm(W) < 1e-10,
    "a huge scale": lambda v, **_: norm(v) > 1e10,
}


@pytest.fixture(scope="module")
def models():
    names = {"W": "matrix 1", "v": "vector 1", "heads": "matrices 1", "frame": "frame"}
    drawn = attempts(model, STAGE, INSTANCES)
    return [{key: attempt.choices[name] for key, name in names.items()} for attempt in drawn]


@pytest.mark.parametrize("kind", KINDS)
def test_the_generator_reaches(models, kind):
    assert sum(bool(KINDS[kind](**parts)) for parts in models) >= 2


def test_no_array_is_smaller_than_the_contract_says(models):
    sizes = [norm(parts[name]) for parts in models for name in ("W", "v", "heads")]
    assert min(filter(None, sizes)) >= 1e-20


def test_some_detail_is_just_larger_than_the_target():
    def body(given, expect):
        given.target("eps")
        given.matrix(D, norm_at_most=3)

    drawn = [attempt.choices for attempt in attempts(body, STAGE, INSTANCES)]
    # A random scale alone lands there about twice.
    assert sum(1 < norm(x["matrix 1"]) / x["eps"] < 3 and x["eps"] < 1e-4 for x in drawn) >= 10
