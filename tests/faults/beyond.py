"""Wrong versions of this project's own learners."""

from unittest.mock import patch

import numpy as np

from attention_claims import NotConverged, NotIdentifiable, reference
from attention_claims.reference import textbook
from attention_claims.reference.beyond import optimal_low_rank

from . import fault

optimal = fault("learn_low_rank_optimal", "optimal-low-rank")
margin_free = fault("learn_noisy_margin_free", "margin-free-noise")
by_saturation = fault("learn_multi_head_by_saturation", "multi-head-saturation")


@optimal
def unrotated_columns(oracle, **given):
    """Takes W's first r columns to span the rest, although they may be 0."""
    with patch.object(optimal_low_rank, "random_rotation", lambda d, rng: np.eye(d)):
        return reference.learn_low_rank_optimal(oracle, **given)


@optimal
def always_checks_the_rank(oracle, **given):
    """Spends a check column that the count has no room for."""
    return reference.learn_low_rank_optimal(oracle, **given, check_columns=1)


@margin_free
def keeps_the_coordinates(oracle, d, min_norm, **given):
    """Skips the reflection, and so still needs the margin."""
    return reference.learn_noisy(oracle, margin=min_norm / (2 * d**0.5), **given)


@margin_free
def stays_in_the_new_basis(oracle, **given):
    """Forgets to reflect W back."""
    W, v = reference.learn_noisy_margin_free(oracle, **given)
    basis = reference.textbook.probes.equal_angle_basis(v)
    return basis @ W @ basis.T, v


@by_saturation
def misses_zero_w(oracle, **given):
    """Leaves out a head with W = 0, which makes no step, and does not verify."""
    return [(W, v) for W, v in reference.learn_multi_head_by_saturation(oracle, **given) if W.any()]


@by_saturation
def unsettled_sign(oracle, **given):
    """Does not tell (W, v) from (−W, −v), which make the same step."""
    heads = reference.learn_multi_head_by_saturation(oracle, **given)
    return [(W * np.sign(v[0]), v * np.sign(v[0])) for W, v in heads]


@by_saturation
def fixed_scale(oracle, **given):
    """Takes W to be of order 1."""
    heads = reference.learn_multi_head_by_saturation(oracle, **given)
    if any(abs(W).max() > 100 for W, _ in heads):
        raise NotConverged("the sigmoid is saturated at every length that was tried")
    return heads


@by_saturation
def guesses_instead_of_refusing(oracle, d, **given):
    """Returns what it has when every attempt has failed."""
    try:
        return reference.learn_multi_head_by_saturation(oracle, **given)
    except NotIdentifiable:
        return [(np.zeros((d, d)), oracle(np.eye(d)[:, None]))]


@fault("learn_noisy_sharp", "sharp-noise")
def shrinks_the_wrong_token(oracle, d, norm_bound):
    """Keeps Theorem 6.2's probe, which stands only noise of order 1/B²."""
    v = textbook.probes.read_v(oracle)
    P, E = textbook.probes.equal_angle_basis(v), np.eye(d)
    alpha = textbook.probes.read_weights(oracle, P[:, None] / norm_bound, E / 2, v)
    return P.T @ textbook.clipped_logit(alpha) * 2 * norm_bound, v
