"""Wrong versions of paper A's learners."""

from contextlib import suppress

import numpy as np

from attention_claims import reference

from . import fault

single_head = fault("learn_single_head", "exact-recovery")
precise_single_head = fault("learn_single_head", "exact-recovery", precise=True)
low_rank = fault("learn_low_rank", "low-rank-recovery")
noisy = fault("learn_noisy", "noisy-recovery")


def by_coordinates(oracle, a=1.0, b=1.0, invert=lambda p: np.log(p / (1 - p))):
    """The probes (b·e_i, a·e_j), which need every v_i ≠ 0."""
    E = np.eye(oracle.d)
    v = oracle(E[:, None])
    Y = np.array([oracle([[b * e_i + a * e_j, a * e_j] for e_j in E]) for e_i in E])
    return invert((Y - a * v) / (b * v[:, None])) / (a * b), v


@single_head
def transposed(oracle):
    """Returns Wᵀ."""
    W, v = reference.learn_single_head(oracle)
    return W.T, v


@single_head
def scaled_by_root_d(oracle, d):
    """Undoes a 1/√d that the model does not have."""
    W, v = reference.learn_single_head(oracle)
    return W * np.sqrt(d), v


@single_head
def doubled(oracle):
    """Forgets to undo the scale of its probes."""
    W, v = reference.learn_single_head(oracle)
    return 2 * W, v


@single_head
def symmetrised(oracle):
    """Takes W to be symmetric."""
    W, v = reference.learn_single_head(oracle)
    return (W + W.T) / 2, v


@single_head
def sometimes_wrong(oracle, rng):
    """Is wrong on one call in three."""
    W, v = reference.learn_single_head(oracle)
    return (W.T if rng.random() < 1 / 3 else W), v


@single_head
def divides_by_zero(oracle):
    """Uses u = e_i even where v_i = 0."""
    return by_coordinates(oracle)


@single_head
def drops_small_entries(oracle):
    """Takes entries of W below 1e-3 for rounding error."""
    W, v = reference.learn_single_head(oracle)
    return np.where(abs(W) < 1e-3, 0, W), v


@single_head
def clips_large_entries(oracle):
    """Clips the entries of W to ±4."""
    W, v = reference.learn_single_head(oracle)
    return W.clip(-4, 4), v


@single_head
def positive_pivot(oracle):
    """Is wrong when v has no positive entry."""
    W, v = reference.learn_single_head(oracle)
    return (W if v.max() > 0 else -W), v


@single_head
def float32_result(oracle):
    """Stores its result in float32."""
    return [part.astype(np.float32) for part in reference.learn_single_head(oracle)]


@single_head
def one_query_over(oracle):
    """Asks one query more, and swallows the oracle's objection."""
    head = reference.learn_single_head(oracle)
    with suppress(Exception):
        oracle(np.ones((1, oracle.d)))
    return head


_first_answers = {}


@single_head
def cached_by_width(oracle, d):
    """Remembers its answer for each d."""
    return _first_answers.setdefault(d, reference.learn_single_head(oracle))


@precise_single_head
def float64_inside(oracle):
    """Declares arbitrary precision, but passes W through float64."""
    W, v = reference.learn_single_head(oracle)
    return W.astype(float), v


@precise_single_head
def digits_short(oracle):
    """Is 15 digits short at high precision."""
    W, v = reference.learn_single_head(oracle)
    return (W + W / 10 ** (oracle.digits - 15) if oracle.digits else W), v


@low_rank
def assumes_rank_1(oracle, **given):
    """Keeps one singular value, whatever `max_rank` is."""
    W, v = reference.learn_low_rank(oracle, **given)
    U, s, Vt = np.linalg.svd(W)
    return s[0] * np.outer(U[:, 0], Vt[0]), v


@low_rank
def demands_full_rank(oracle, **given):
    """Fails when `max_rank` is above the true rank."""
    W, v = reference.learn_low_rank(oracle, **given)
    if np.linalg.matrix_rank(W, tol=1e-7) < given["max_rank"]:
        raise np.linalg.LinAlgError("Singular matrix")
    return W, v


@low_rank
def reads_every_entry(oracle):
    """Ignores `measurements`, and asks d² probes."""
    return reference.learn_single_head(oracle)


@noisy
def ignores_norm_bound(oracle):
    """Takes B = 2, whatever it is told."""
    return by_coordinates(oracle, 0.5, 0.5, reference.clipped_logit)


@noisy
def long_tokens(oracle, norm_bound):
    """Leaves the unit ball."""
    return by_coordinates(oracle, 1 / norm_bound, 1.0)


@noisy
def timid_probes(oracle, norm_bound):
    """Uses probes so short that the noise swamps them."""
    return by_coordinates(oracle, 0.5, 0.1 / norm_bound, reference.clipped_logit)


@noisy
def ignores_eps_v(oracle, **given):
    """Rounds v to six decimals, whatever `eps_v` is."""
    W, v = reference.learn_noisy(oracle, **given)
    return W, v.round(6)


@single_head
def rarely_a_little_off(oracle, rng):
    """Is off by 5e-4 in 6% of its calls."""
    W, v = reference.learn_single_head(oracle)
    return W * (1 + 5e-4 * (rng.random() < 0.06)), v


def clamping_learner(oracle):
    E = np.eye(oracle.d)
    v = oracle(E[:, None])
    U = (E + 2 * v / np.linalg.norm(v)) / 3  # aligned with v, and no longer than 1
    alpha = (np.array([oracle([[u + q, q] for q in E]) for u in U]) - v) / (U @ v)[:, None]
    alpha = alpha.clip(1e-4, 1 - 1e-4)
    return np.linalg.solve(U, np.log(alpha / (1 - alpha))), v


@single_head
def clamped_weights(oracle):
    """Clamps α to [1e-4, 1 − 1e-4], and so returns a wrong W for a steep head."""
    return clamping_learner(oracle)


@single_head
def fixed_buffer(oracle):
    """Has room for 32 columns."""
    W, v = reference.learn_single_head(oracle)
    return W * (np.arange(oracle.d) < 32), v


@noisy
def probes_short_by_root_d(oracle, d, norm_bound):
    """Takes b = 1/(B√d), which keeps the bound only at small d."""
    return by_coordinates(oracle, 0.5, 1 / (norm_bound * d**0.5), reference.clipped_logit)


@single_head
def sometimes_skips_a_column(oracle, d, rng):
    """Beyond d = 3, leaves out the last column in one call of four, which its answers still fit."""
    E = np.eye(d)
    v = oracle(E[:, None])
    U, W = (E + 2 * v / np.linalg.norm(v)) / 3, np.zeros((d, d))
    for j in range(d - (d > 3 and rng.random() < 1 / 4)):
        alpha = (oracle([[u + E[j], E[j]] for u in U]) - v[j]) / (U @ v)
        W[:, j] = np.linalg.solve(U, np.log(alpha / (1 - alpha)))
    return W, v


@low_rank
def clamped_measurements(oracle, d, rng, measurements):
    """Clamps α to [1e-4, 1 − 1e-4]."""
    v, (a, b) = oracle(np.eye(d)[:, None]), rng.standard_normal((2, measurements, d)) / 2
    alpha = ((oracle(np.stack([a + b, b], axis=1)) - b @ v) / (a @ v)).clip(1e-4, 1 - 1e-4)
    return reference.min_nuclear_norm(a, b, np.log(alpha / (1 - alpha))), v
