"""A true `norm_bound`, however loose, gives the right W or a refusal that names it."""

import numpy as np
import pytest

from attention_claims import NotIdentifiable, PrecisionLost, reference

from .models import error_in_w, function, head, labels_of, oracle_of

W, V = head(2)
EYE = np.eye(4)
APART = [(EYE[:, k : k + 2] @ W @ EYE[k : k + 2], EYE[:, k : k + 2] @ V) for k in (0, 2)]
TWO = [(W, V), (head(2, 1)[0], V[::-1] * [1, -1])]
TARGETS = {"eps_w": 1e-6, "eps_v": 1e-6}

CASES = {
    "single": ("learn_single_head", [head(3)], {}),
    "low-rank": ("learn_low_rank", [head(6, rank=1)], {"max_rank": 1, "measurements": 32}),
    "optimal": ("learn_low_rank_optimal", [head(6, rank=2)], {"max_rank": 2}),
    "checked": ("learn_low_rank_optimal", [head(6, rank=2)], {"max_rank": 2, "check_columns": 1}),
    "orthogonal": ("learn_orthogonal_heads", APART, {"bases": [EYE[:, :2], EYE[:, 2:]]}),
    "noisy": ("learn_noisy", [head(2)], {"margin": 0.3, **TARGETS}),
    "margin-free": ("learn_noisy_margin_free", [head(2)], {"min_norm": 0.9, **TARGETS}),
    "one-of-one": ("learn_multi_head", [head(2)], {"max_heads": 1}),
    "two-of-two": ("learn_multi_head", TWO, {"max_heads": 2}),
    "equal-v": ("learn_multi_head_stable", [(W, V), (TWO[1][0], V)], {"max_heads": 2}),
    "opposite-v": ("learn_multi_head_stable", [(W, V), (TWO[1][0], -V)], {"max_heads": 2}),
    "width-1": (
        "learn_multi_head",
        [(EYE[:1, :1] * w, V[:1]) for w in (1, -0.5)],
        {"max_heads": 3},
    ),
}


def right_or_refused(error_at, exponents, within):
    """The first bound must give an answer, and the last a refusal."""
    refused = []
    for exponent in exponents:
        try:
            assert error_at(1.01 * 10.0**exponent) < within, exponent
        except (PrecisionLost, NotIdentifiable) as refusal:
            refused.append(exponent)
            assert "norm_bound" in str(refusal)  # noqa: PT017
    assert exponents[0] not in refused
    assert exponents[-1] in refused


@pytest.mark.parametrize("digits", [None, 40])
@pytest.mark.parametrize("case", CASES)
def test_attention_learners(case, digits):
    name, heads, options = CASES[case]
    counts = set()

    def error_at(bound):
        oracle = oracle_of(function(heads), len(heads[0][1]), digits)
        found = getattr(reference, name)(oracle, norm_bound=bound, rng=0, **options)
        counts.add(oracle.queries)
        return error_in_w(found if isinstance(found, list) else [found], heads)

    if case == "width-1" and not digits:
        options = {"max_heads": 2}  # a spare head needs more digits at d = 1
    exponents = [1, 6, 18, 36, 99] if digits else [*range(1, 10), 12, 15, 18, 99]
    # Half of float64's digits, less the few that decoding two heads costs at any bound.
    right_or_refused(error_at, exponents, 1e-4 if "multi" in name and not digits else 1e-6)
    assert len(counts) == 1


@pytest.mark.parametrize("options", [{}, {"max_heads": 1}])
def test_transformers(options):
    A, w = np.array([[1.0, -0.3], [0.2, 0.9]]), np.array([1.0, -0.7])
    learn = reference.learn_multi_head_transformer if options else reference.learn_transformer

    def transformer(X):
        return np.maximum(np.stack([function([(W, a)])(X) for a in A.T], axis=1), 0) @ w

    def error_at(bound):
        oracle = oracle_of(transformer, 2)
        found, *_ = learn(oracle, max_units=2, norm_bound=bound, rng=0, **options)
        return abs(found - W).max()

    right_or_refused(error_at, [0, 2, 4, 5, 6, 9, 15, 18, 99], 1e-6)


def test_noisy_answers_and_small_weights():
    for heads, noise, within in (([head(3)], 1e-8, 1e-4), ([head(3, norm=1e-9)], 0, 1e-6)):

        def error_at(bound, heads=heads, noise=noise):
            oracle, size = oracle_of(function(heads), 3, noise=noise), np.linalg.norm(heads[0][0])
            return error_in_w([reference.learn_single_head(oracle, norm_bound=bound * size)], heads)

        right_or_refused(error_at, range(19), within)


@pytest.mark.parametrize("case", ["single", "low-rank", "checked", "one-of-one"])
def test_zero_weights_are_returned(case):
    name, [(W, v)], options = CASES[case]
    found = getattr(reference, name)(
        oracle_of(function([(0 * W, v)]), len(v)), norm_bound=1, rng=0, **options
    )
    assert error_in_w(found if isinstance(found, list) else [found], [(0 * W, v)]) < 1e-12


@pytest.mark.parametrize("seed", range(3))
def test_the_solver_stops_at_the_noise_of_the_scores(seed):
    heads = [head(20, seed, rank=1)]
    found = reference.learn_low_rank(
        oracle_of(function(heads), 20), max_rank=1, norm_bound=1e4, rng=seed
    )
    assert error_in_w([found], heads) < 1e-8


@pytest.mark.parametrize("digits", [None, 60])
def test_a_loose_bound_hides_no_excess_of_rank(digits):
    given = {"max_rank": 1, "norm_bound": 1e20 if digits else 1e4, "rng": 0}
    oracle = oracle_of(function([head(6, rank=3)]), 6, digits)
    with pytest.raises(NotIdentifiable, match="rank"):
        reference.learn_low_rank(oracle, measurements=30, **given)
    with pytest.raises(NotIdentifiable, match="rank"):
        reference.learn_low_rank_optimal(oracle, check_columns=1, **given)


def test_check_columns_tells_noise_from_rank():
    def learn(rank, noise, seed):
        oracle = oracle_of(function([head(24, seed, rank)]), 24, noise=noise)
        given = {"max_rank": 4, "norm_bound": 1.5, "check_columns": 1, "rng": seed}
        return reference.learn_low_rank_optimal(oracle, **given)

    for seed in range(5):
        assert error_in_w([learn(4, 1e-4, seed)], [head(24, seed, 4)]) < 0.2  # 2,000 τ
        with pytest.raises(PrecisionLost, match="too noisy"):
            learn(4, 1e-2, seed)
        with pytest.raises(NotIdentifiable, match="above max_rank, or the answers are noisier"):
            learn(5, 1e-6, seed)


@pytest.mark.parametrize(("d", "bound"), [(1, 1e-3), (3, 1e4), (24, 0.01)])
def test_labels_reach_their_limit_and_name_the_bound_past_it(d, bound):
    W, v = head(d, norm=bound)
    margin = abs(v).min()
    least = 4.01 * 2.0**-52 * (3 - np.log(margin)) * max(1, bound * d)
    oracle, given = labels_of(function([(W, v)]), d), {"norm_bound": bound, "margin": margin}
    found = reference.learn_from_labels(oracle, eps=least, **given)
    assert max(np.linalg.norm(found[0] - W), np.linalg.norm(found[1] - v)) < least
    with pytest.raises(PrecisionLost, match="norm_bound"):
        reference.learn_from_labels(oracle, eps=least / 2, **given)
