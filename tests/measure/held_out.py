"""Thirty implementations, each with one mistake that only some models bring out."""

from itertools import combinations

import numpy as np

from attention_claims import Oracle, reference
from tests.faults import fault
from tests.faults.blind import merge_heads


class NotIdentifiable(Exception):
    """A refusal."""


def _floats(x):
    return np.asarray(x, dtype=float)


def _logit(p):
    return np.log(p / (1 - p))


def _norm(x):
    return (x * x).sum() ** 0.5


def _kinks(A, w):
    """Return unit directions and their signed strengths, with parallel units added up."""
    found = []
    for a, weight in zip(A.T, w, strict=True):
        size = _norm(a)
        if size == 0:
            continue
        for kink in found:
            if 1 - abs(kink[0] @ a) / size < 1e-10:
                kink[1] += weight * size
                break
        else:
            found.append([a / size, weight * size])
    total = sum(abs(weight) * _norm(a) for a, weight in zip(A.T, w, strict=True))
    return [(a, strength) for a, strength in found if abs(strength) > 1e-8 * total]


def _net(kinks, linear):
    """Return the (A, w) that has these kinks and has A·w = linear."""
    rest = linear - sum(a * strength for a, strength in kinks)
    units = [*kinks, (rest, 0.5), (-rest, -0.5)]
    return np.array([a for a, _ in units]).T, np.array([weight for _, weight in units])


@fault("attention", "two-token-identity")
def tied_maxima_counted_once(X, heads):
    """The softmax sums 1 and the scores below the largest, so ties at the top count only once."""
    X, total = _floats(X), 0.0
    for W, v in heads:
        scores, values = X @ _floats(W) @ X[-1], X @ _floats(v)
        top = scores.argmax()
        rest = scores < scores[top]
        weights = np.exp(scores[rest] - scores[top])
        total += (values[top] + weights @ values[rest]) / (1 + weights.sum())
    return total


@fault("attention", "two-token-identity")
def last_tile_overlaps_the_one_before(X, heads):
    """The last tile of 256 tokens is moved back to fit, and the overlap is counted twice."""
    X = np.asarray(X)
    starts = [max(0, min(start, len(X) - 256)) for start in range(0, len(X), 256)]
    return reference.attention(np.concatenate([X[s : s + 256] for s in starts]), heads)


@fault("attention", "two-token-identity")
def wide_range_of_scores_is_taken_for_saturation(X, heads):
    """Attends to the top tokens alone if they are far above the lowest score, not the runner-up."""
    X = np.asarray(X, float)
    total = 0.0
    for W, v in heads:
        scores = X @ np.asarray(W) @ X[-1]
        scores = scores - scores.max()
        weights = (scores == 0).astype(float) if scores.min() < -745 else np.exp(scores)
        total += weights @ (X @ np.asarray(v)) / weights.sum()
    return total


@fault("clipped_logit", "clipped-logit")
def alpha_near_an_end_counts_as_clipped(alpha):
    """Compares alpha with the ends by `isclose`, so a value just inside is moved to the end."""
    low, high = 1 / (1 + np.exp(0.5)), 1 / (1 + np.exp(-0.5))
    if alpha < low or np.isclose(alpha, low):
        return -0.5
    if alpha > high or np.isclose(alpha, high):
        return 0.5
    return _logit(alpha)


@fault("min_nuclear_norm", "rop-recovery")
def rank_chosen_by_explained_energy(a, b, t):
    """The solution is cut to the singular values that hold 99.99% of its energy."""
    U, s, Vt = np.linalg.svd(reference.min_nuclear_norm(a, b, t))
    rank = np.searchsorted(np.cumsum(s**2), 0.9999 * np.sum(s**2)) + 1
    return (U[:, :rank] * s[:rank]) @ Vt[:rank]


@fault("min_nuclear_norm", "rop-recovery")
def guard_in_the_scaling_is_not_undone(a, b, t):
    """The data are divided by their norm plus 1e-15, and the result is multiplied by the norm."""
    size = np.linalg.norm(t)
    return size * reference.min_nuclear_norm(a, b, _floats(t) / (size + 1e-15))


@fault("learn_single_head", "exact-recovery")
def zero_of_v_borrows_from_a_neighbour(oracle, d, norm_bound):
    """A row with v_i = 0 borrows its value from the feature before or after, which may be 0 too."""
    E = np.eye(d)
    v = oracle(E[:, None])
    U = E.copy()
    for i in np.flatnonzero(v == 0):
        U[i, max((i - 1) % d, (i + 1) % d, key=lambda j: abs(v[j]))] = 1
    Q = E / norm_bound
    y = np.array([oracle(np.stack([u + Q, Q], axis=1)) for u in U])
    scores = _logit((y - Q @ v) / (U @ v)[:, None])
    return np.linalg.solve(U, scores) * norm_bound, v


@fault("learn_single_head", "exact-recovery")
def entries_are_snapped_to_whole_numbers(oracle, d, norm_bound):
    """Cleans off rounding with `isclose`, whose default moves 1.000005 to 1."""
    W, v = reference.learn_single_head(oracle, d=d, norm_bound=norm_bound)
    return np.where(np.isclose(W, W.round(), atol=0), W.round(), W), v


@fault("learn_low_rank", "low-rank-recovery")
def rebuilt_from_the_leading_block(oracle, d, rng, norm_bound, max_rank, measurements):
    """The rank is enforced with the first r rows and columns, with no pivoting."""
    W, v = reference.learn_low_rank(
        oracle, d=d, rng=rng, norm_bound=norm_bound, max_rank=max_rank, measurements=measurements
    )
    r = max_rank
    return W[:, :r] @ np.linalg.pinv(W[:r, :r], 1e-6) @ W[:r], v


@fault("learn_low_rank", "low-rank-recovery")
def one_flat_probe_decides_that_w_is_zero(oracle, d, rng, norm_bound, measurements):
    """Skips the solver if the all-ones query token scores 0, as it does when W's rows add to 0."""
    v = oracle(np.eye(d)[:, None])
    unit = v / _norm(v)
    a, b = rng.normal(size=(2, measurements, d)) / np.sqrt(d)
    a += np.outer(np.where(a @ unit < 0, -0.1, 0.1), unit)
    b[0] = 1 / np.sqrt(d)
    q = b / norm_bound
    t = _logit((oracle(np.stack([a + q, q], axis=1)) - q @ v) / (a @ v))
    if abs(t[0]) < 1e-12:
        return np.zeros((d, d)), v
    return reference.min_nuclear_norm(a, b, t) * norm_bound, v


@fault("learn_noisy", "noisy-recovery")
def divisor_floored_by_a_constant(oracle, d, norm_bound):
    """The division by v_i is guarded with a floor of 1e-5, where the margin was the right floor."""
    E, step = np.eye(d), 1 / norm_bound
    v = oracle(E[:, None])
    y = np.array([oracle(np.stack([step * u + E / 2, E / 2], axis=1)) for u in E])
    divisor = np.copysign(np.maximum(np.abs(v), 1e-5), v)
    return 2 * reference.clipped_logit((y - v / 2) / (step * divisor[:, None])) / step, v


@fault("learn_noisy", "noisy-recovery")
def large_entries_are_trimmed_as_outliers(oracle, d, norm_bound, margin, eps_w, eps_v):
    """Blames entries over 1,000 times the median on hostile noise, though W may be sparse."""
    W, v = reference.learn_noisy(
        oracle, d=d, norm_bound=norm_bound, margin=margin, eps_w=eps_w, eps_v=eps_v
    )
    limit = 1000 * (np.median(abs(W)) + eps_w)
    return np.clip(W, -limit, limit), v


@fault("learn_from_labels", "label-recovery")
def labels_cached_by_rounded_query(oracle, d, norm_bound, margin, eps):
    """Labels are cached under the query rounded to ten decimals, which stalls a deep bisection."""
    cache = {}

    def label(X):
        key = np.round(X, 10).tobytes()
        if key not in cache:
            cache[key] = oracle(X)
        return cache[key]

    cached = Oracle(lambda batch: np.array([label(X) for X in batch]), d)
    return reference.learn_from_labels(cached, norm_bound=norm_bound, margin=margin, eps=eps)


@fault("learn_from_labels", "label-recovery")
def signs_of_v_restored_by_a_vote(oracle, d, norm_bound, margin, eps):
    """The overall sign of v is set by the label of the all-ones token, which may be a tie."""
    W, v = reference.learn_from_labels(oracle, norm_bound=norm_bound, margin=margin, eps=eps)
    return W, v * np.sign(v.sum()) * oracle(np.ones((1, d)))


@fault("learn_orthogonal_heads", "orthogonal-heads")
def coordinate_bases_lose_their_signs(oracle, d, norm_bound, bases):
    """A head whose basis follows the axes is scattered back by index, which forgets any -1."""
    heads = []
    for P in map(_floats, bases):
        inner = Oracle(lambda X, P=P: oracle(X @ P.T), P.shape[1])
        W, v = reference.learn_single_head(inner, norm_bound=norm_bound)
        if np.count_nonzero(P) == P.shape[1]:
            P = np.eye(d)[:, np.abs(P).argmax(axis=0)]
        heads.append((P @ W @ P.T, P @ v))
    return heads


@fault("learn_orthogonal_heads", "orthogonal-heads")
def support_read_from_the_first_basis_vector(oracle, d, norm_bound, bases):
    """A basis that mixes coordinates is masked by the support of its first vector alone."""
    heads = []
    for P in map(_floats, bases):
        inner = Oracle(lambda X, P=P: oracle(X @ P.T), P.shape[1])
        W, v = reference.learn_single_head(inner, norm_bound=norm_bound)
        if np.count_nonzero(P[:, 0]) > 1:
            P = P * (P[:, :1] != 0)
        heads.append((P @ W @ P.T, P @ v))
    return heads


@fault("learn_multi_head", "multi-head-recovery", precise=True)
def cancelling_values_taken_for_no_heads(oracle, d, rng, norm_bound, max_heads):
    """If the v add up to 0, so that single tokens answer 0, the model is reported as empty."""
    heads = reference.learn_multi_head(
        oracle, d=d, rng=rng, norm_bound=norm_bound, max_heads=max_heads
    )
    size = sum(np.abs(v).sum() for _, v in heads)
    return heads if np.sum(np.abs(sum(v for _, v in heads))) > 1e-30 * size else []


@fault("learn_multi_head", "multi-head-recovery", precise=True)
def sum_of_two_heads_is_taken_for_a_cross_term(oracle, d, rng, norm_bound, max_heads):
    """Drops a head whose W is the sum of two others, as a cross term of the common denominator."""
    heads = reference.learn_multi_head(
        oracle, d=d, rng=rng, norm_bound=norm_bound, max_heads=max_heads
    )
    tiny = 1e-25 * norm_bound
    return [
        (W, v)
        for h, (W, v) in enumerate(heads)
        if not any(
            _norm(P + Q - W) < tiny
            for (P, _), (Q, _) in combinations(heads[:h] + heads[h + 1 :], 2)
        )
    ]


@fault("learn_multi_head_stable", "multi-head-stability", precise=True)
def noise_floor_is_the_root_of_the_tolerance(oracle, d, rng, norm_bound, max_heads):
    """Zeroes entries of v under the root of the tolerance, which does not scale as v does."""
    heads = reference.learn_multi_head_stable(
        oracle, d=d, rng=rng, norm_bound=norm_bound, max_heads=max_heads
    )
    floor = oracle.tolerance**0.5
    return [(W, np.where(abs(v) < floor, 0 * v, v)) for W, v in heads]


@fault("learn_multi_head_stable", "multi-head-stability", precise=True)
def entry_names_have_no_separator(oracle, d, rng, norm_bound, max_heads):
    """Files the scores under row and column run together, so (1, 10) and (11, 0) share a name."""
    heads = reference.learn_multi_head_stable(
        oracle, d=d, rng=rng, norm_bound=norm_bound, max_heads=max_heads
    )
    scores = {f"w{i}{j}": [W[i, j] for W, _ in heads] for i in range(d) for j in range(d)}
    return [
        (np.array([[scores[f"w{i}{j}"][h] for j in range(d)] for i in range(d)]), v)
        for h, (_, v) in enumerate(heads)
    ]


@fault("learn_transformer", "transformer-recovery")
def empty_units_found_by_their_signed_sum(oracle, d, rng, norm_bound, max_units):
    """A unit is dropped as empty if its entries add up to 0: the absolute value is misplaced."""
    W, A, w = reference.learn_transformer(
        oracle, d=d, rng=rng, norm_bound=norm_bound, max_units=max_units
    )
    keep = np.abs(A.sum(axis=0)) > 1e-8 * np.abs(A).max(axis=0)
    return W, A[:, keep], w[keep]


@fault("learn_transformer", "transformer-recovery")
def few_units_are_taken_to_be_independent(oracle, d, rng, norm_bound, max_units):
    """With at most d units it solves for their signs, though they may be linearly dependent."""
    W, A, w = reference.learn_transformer(
        oracle, d=d, rng=rng, norm_bound=norm_bound, max_units=max_units
    )
    kinks = _kinks(A, w)
    if not 1 < len(kinks) <= d:
        return W, A, w
    units = np.array([a for a, _ in kinks]).T
    strengths = np.array([strength for _, strength in kinks])
    signs = np.linalg.lstsq(units * strengths, A @ w, rcond=1e-8)[0]
    return W, units * np.where(signs < 0, -1, 1), strengths


@fault("learn_multi_head_transformer", "multi-head-transformer", precise=True)
def units_are_filed_under_their_strength(oracle, d, rng, norm_bound, max_heads, max_units):
    """Recognises a unit met twice by the size of its jump, so equally strong units become one."""
    W, A, w = reference.learn_multi_head_transformer(
        oracle, d=d, rng=rng, norm_bound=norm_bound, max_heads=max_heads, max_units=max_units
    )
    A = A.reshape(len(W) * d, -1)
    seen = {f"{float(strength):.9e}": (a, strength) for a, strength in _kinks(A, w)}
    A, w = _net(list(seen.values()), A @ w)
    return W, A.reshape(len(W), d, -1), w


@fault("learn_multi_head_transformer", "multi-head-transformer", precise=True)
def features_that_no_head_scores_are_dropped(oracle, d, rng, norm_bound, max_heads, max_units):
    """Leaves a feature out of the net if no W reads it, though the values may still carry it."""
    W, A, w = reference.learn_multi_head_transformer(
        oracle, d=d, rng=rng, norm_bound=norm_bound, max_heads=max_heads, max_units=max_units
    )
    use = abs(W).sum(axis=(0, 1)) + abs(W).sum(axis=(0, 2))
    A = A.copy()
    A[:, use < 1e-12 * use.max()] *= 0
    return W, A, w


@fault("learn_low_rank_optimal", "optimal-low-rank")
def row_order_stored_in_bytes(oracle, d, rng, norm_bound, max_rank):
    """The order of the rows is kept as int8, which wraps round from row 128."""
    W, v = reference.learn_low_rank_optimal(
        oracle, d=d, rng=rng, norm_bound=norm_bound, max_rank=max_rank
    )
    order = np.argsort(-np.abs(v)).astype(np.int8)
    result = np.zeros((d, d))
    result[order] = W[order]
    return result, v


@fault("learn_low_rank_optimal", "optimal-low-rank")
def column_space_is_built_from_powers_of_w(oracle, d, rng, norm_bound, max_rank):
    """Projects on a Krylov basis of one vector, which is too small if an eigenvalue is repeated."""
    W, v = reference.learn_low_rank_optimal(oracle, d=d, norm_bound=norm_bound, max_rank=max_rank)
    basis = np.zeros((d, 0))
    x = rng.normal(size=d)
    for _ in range(d):
        x = W @ x
        for _ in range(2):
            x = x - basis @ (basis.T @ x)
        if _norm(x) <= 1e-11 * _norm(W):
            break
        x = x / _norm(x)
        basis = np.column_stack([basis, x])
    return basis @ (basis.T @ W), v


@fault("learn_noisy_margin_free", "margin-free-noise")
def denoised_in_the_spectral_norm(oracle, d, norm_bound, min_norm, eps_w, eps_v):
    """Singular values under eps_w / 2 are dropped, which bounds only the spectral error."""
    W, v = reference.learn_noisy_margin_free(
        oracle, d=d, norm_bound=norm_bound, min_norm=min_norm, eps_w=eps_w, eps_v=eps_v
    )
    U, s, Vt = np.linalg.svd(W)
    return (U * np.where(s < eps_w / 2, 0, s)) @ Vt, v


@fault("learn_noisy_sharp", "sharp-noise")
def min_norm_checked_on_the_largest_entry(oracle, d, norm_bound, min_norm, eps_w, eps_v):
    """It refuses if no entry of v reaches min_norm / 2, though the bound is on the whole of v."""
    W, v = reference.learn_noisy_sharp(
        oracle, d=d, norm_bound=norm_bound, min_norm=min_norm, eps_w=eps_w, eps_v=eps_v
    )
    if np.abs(v).max() < min_norm / 2:
        raise NotIdentifiable("v is smaller than min_norm")
    return W, v


@fault("learn_multi_head_by_saturation", "multi-head-saturation")
def heads_identified_by_their_spectrum(oracle, d, rng, max_rank):
    """Heads with the same singular values are taken for one head that was found twice."""
    heads = reference.learn_multi_head_by_saturation(oracle, d=d, rng=rng, max_rank=max_rank)

    def same(A, B):
        s, t = np.linalg.svd(A, compute_uv=False), np.linalg.svd(B, compute_uv=False)
        return np.abs(s - t).max() < 1e-7 * s[0]

    return merge_heads(heads, same)


@fault("learn_multi_head_by_saturation", "multi-head-saturation")
def a_repeated_value_taken_for_a_repeated_head(oracle, d, rng, max_rank):
    """A head is skipped as already found if an earlier head has the same v."""
    kept = []
    for W, v in reference.learn_multi_head_by_saturation(oracle, d=d, rng=rng, max_rank=max_rank):
        if all(np.linalg.norm(v - u) > 1e-7 * np.linalg.norm(v) for _, u in kept):
            kept.append((W, v))
    return kept
