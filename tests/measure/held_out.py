"""Thirty mistakes that small Gaussian models do not show."""

from itertools import combinations, product

import mpmath
import numpy as np

from attention_claims import Oracle, reference
from attention_claims.reference import textbook
from tests.faults import fault


def _values(oracle):
    return oracle(np.eye(oracle.d)[:, None])


def _logit(p):
    with np.errstate(all="ignore"):
        return np.log(p / (1 - p))


def _ask(oracle, u, q):
    u, q = np.broadcast_arrays(u, q)
    return oracle(np.stack([q + u, q], axis=-2).reshape(-1, 2, oracle.d)).reshape(u.shape[:-1])


def _weights(oracle, u, q, v):
    return (_ask(oracle, u, q) - q @ v) / (u @ v)


def _scores(oracle, u, q, v):
    return _logit(_weights(oracle, u, q, v))


def _leaning_rows(v):
    U, p = np.eye(len(v)), abs(v).argmax()
    U[:, p] = np.where(v * v[p] < 0, -1, 1)
    return U


def _equal_angle_rows(v):
    n, ones = v / np.linalg.norm(v), np.full(len(v), len(v) ** -0.5)
    sign = 1 if n @ ones >= 0 else -1
    normal = n + sign * ones
    return sign * (2 * np.outer(normal, normal) / (normal @ normal) - np.eye(len(v)))


def _in_basis(oracle, P):
    return Oracle(lambda X: oracle(X @ P.T), P.shape[1], tolerance=oracle.tolerance)


def _bisect(is_above, shape, reach, width):
    middle = np.zeros(shape)
    while middle.size and 2 * reach > width:
        reach /= 2
        middle += np.where(is_above(middle), reach, -reach)
    return middle


def _direction_from_labels(oracle, reach, width):
    signs = _values(oracle)
    E = np.diag(signs)

    def is_above(t):
        return oracle((E[1:] - np.outer(np.exp(t), E[0]))[:, None]) > 0

    v = signs * np.exp(np.append(0, _bisect(is_above, oracle.d - 1, reach, width)))
    return v / np.linalg.norm(v)


def _scores_from_labels(oracle, u, q, width):
    def is_above(t):
        s = (1 + np.exp(-t))[..., None] ** -0.5
        return _ask(oracle, u / s, -s * q) > 0

    return _bisect(is_above, np.broadcast_shapes(u.shape, q.shape)[:-1], 1.5, width)


_precise = np.frompyfunc(mpmath.mpf, 1, 1)


def _inverse(M):
    return np.array((mpmath.matrix(M.tolist()) ** -1).tolist())


def _repeated(oracle, u, q, q_dot_V, H):
    return [oracle(np.array([q + u] + [q] * m)) - q_dot_V for m in range(1, 2 * H + 1)]


def _rational(g):
    H, size = len(g) // 2, max(map(abs, g))
    values = [(m, y / size) for m, y in enumerate(g, 1)]
    rows = [[m**k for k in range(H)] + [-y * m**k for k in range(H)] for m, y in values]
    x = list(mpmath.lu_solve(rows, [y * m**H for m, y in values]))
    return [size * p for p in x[:H][::-1]], [1, *x[H:][::-1]]


def _count_heads(g, base):
    zero = (abs(base) + max(map(abs, g))) * mpmath.sqrt(mpmath.eps)
    for H in range(len(g) // 2):
        P, Q = _rational(g[: 2 * H]) if H else ([0], [1])
        misses = (y - mpmath.polyval(P, m) / mpmath.polyval(Q, m) for m, y in enumerate(g, 1))
        if max(map(abs, misses)) <= zero:
            return H
    return len(g) // 2


def _decode(g):
    P, Q = _rational(g)
    pairs = []
    for pole in mpmath.polyroots(Q, maxsteps=500, extraprec=100):
        c = mpmath.polyval(P, pole) / mpmath.polyval(Q, pole, derivative=True)[1] / -pole
        pairs.append((mpmath.log(abs(pole)), c.real))
    return pairs


def _by_bridge(known, new, bridge):
    choices = list(product(new, bridge))
    return [min(choices, key=lambda c: abs(s + c[0][0] - c[1][0]))[0] for s, _ in known]


def _heads(oracle, max_heads, U, Q, base, carry=_by_bridge, measure=False):
    g = _repeated(oracle, U[0], Q[0], base, max_heads)
    H = _count_heads(g, base)
    if H == 0:
        return []

    def column(rows, q, q_dot_V):
        return [_decode(_repeated(oracle, u, q, q_dot_V, H)) for u in rows]

    first = [_decode(g[: 2 * H])]
    first += [_by_bridge(first[0], *column([u, U[0] + u], Q[0], base)) for u in U[1:]]
    left, right = _inverse(U), _inverse(Q).T
    v = left @ np.array(first)[..., 1]

    def other(q):
        return column(U, q, oracle(q[None]) if measure else q @ v.sum(axis=1))

    columns = [first, *(list(map(carry, first, other(q), other(Q[0] + q))) for q in Q[1:])]
    return [(left @ S @ right, v[:, h]) for h, S in enumerate(np.array(columns)[..., 0].T)]


def _merged(heads, same):
    kept = []
    for W, v in heads:
        for k, (known, total) in enumerate(kept):
            if same(known.astype(float), W.astype(float)):
                kept[k] = known, total + v
                break
        else:
            kept.append((W, v))
    return kept


@fault("attention", "two-token-identity")
def top_score_counted_once(X, heads):
    """Normalises by 1 + the sum over scores below the maximum, as if the maximum were unique."""
    total = 0.0
    for W, v in heads:
        scores = X @ W @ X[-1]
        weights = np.exp(scores - scores.max())
        total += weights @ (X @ v) / (1 + weights[scores < scores.max()].sum())
    return total


@fault("attention", "two-token-identity")
def pooled_buffer_has_the_tokens_type(X, heads):
    """Pools into a buffer of the tokens' dtype, which truncates when they are integers."""
    total, z = 0.0, np.empty_like(X[-1])
    for W, v in heads:
        scores = X @ W @ X[-1]
        weights = np.exp(scores - scores.max())
        z[:] = weights @ X / weights.sum()
        total += z @ v
    return total


@fault("clipped_logit", "clipped-logit")
def nearly_even_weight_is_even(alpha):
    """Returns 0 for any weight that np.isclose takes for one half."""
    return 0.0 if np.isclose(alpha, 0.5) else textbook.clipped_logit(alpha)


@fault("min_nuclear_norm", "rop-recovery")
def zero_measurements_left_out(a, b, t):
    """Keeps only the nonzero measurements, as if a zero constrained nothing."""
    seen = t != 0
    if not seen.any():
        return np.zeros((a.shape[1], b.shape[1]))
    return textbook.min_nuclear_norm(a[seen], b[seen], t[seen])


@fault("min_nuclear_norm", "rop-recovery")
def enough_equations_taken_as_determined(a, b, t):
    """Uses least squares once there are d² equations, without asking if they are independent."""
    shape = a.shape[1], b.shape[1]
    if len(t) < shape[0] * shape[1]:
        return textbook.min_nuclear_norm(a, b, t)
    rows = np.einsum("ki,kj->kij", a, b).reshape(len(t), -1)
    return np.linalg.lstsq(rows, t)[0].reshape(shape)


@fault("learn_single_head", "exact-recovery")
def pairs_of_coordinate_tokens(oracle):
    """Asks [e_i; e_j] and divides by v_i − v_j, as if the entries of v were distinct."""
    v, E = _values(oracle), np.eye(oracle.d)
    U = E[:, None] - E
    U[np.diag_indices(oracle.d)] = E
    T = _scores(oracle, U, E, v)
    return np.stack([np.linalg.solve(U[:, j], T[:, j]) for j in range(oracle.d)], axis=1), v


@fault("learn_single_head", "exact-recovery")
def symmetry_judged_from_one_row(oracle):
    """Mirrors a triangle of W to save queries when the pivot's row equals its column."""
    v, E = _values(oracle), np.eye(oracle.d)
    U, p = _leaning_rows(v), abs(v).argmax()
    W, rest = np.zeros_like(E), [i for i in range(oracle.d) if i != p]
    W[p] = _scores(oracle, U[p], E, v)

    def entry(i, j):
        return _scores(oracle, U[i], E[j], v) - U[i, p] * W[p, j]

    W[rest, p] = [entry(i, p) for i in rest]
    symmetric = abs(W[p] - W[:, p]).max() < 1e-12
    for i, j in product(rest, rest):
        W[i, j] = W[j, i] if symmetric and j < i else entry(i, j)
    return W, v


@fault("learn_single_head", "exact-recovery")
def pivot_is_the_largest_signed_value(oracle):
    """Repairs the zeros of v with the pivot argmax(v), where it needs argmax|v|."""
    v, U = _values(oracle), np.eye(oracle.d)
    U[abs(v) < 1e-4 * abs(v).max(), v.argmax()] = 1
    return np.linalg.solve(U, _scores(oracle, U[:, None], np.eye(oracle.d), v)), v


@fault("learn_low_rank", "low-rank-recovery")
def rank_by_explained_variance(oracle, measurements, rng):
    """Cleans the solution by keeping the singular values that explain 99.99% of its energy."""
    W, v = textbook.learn_low_rank(oracle, measurements=measurements, rng=rng)
    U, s, Vt = np.linalg.svd(W)
    r = np.searchsorted(np.cumsum(s**2), 0.9999 * (s @ s)) + 1
    return U[:, :r] * s[:r] @ Vt[:r], v


@fault("learn_low_rank", "low-rank-recovery")
def features_without_value_ignored(oracle, measurements, rng):
    """Shrinks the program to the support of v, as if the other features played no part."""
    v = _values(oracle)
    P = np.eye(oracle.d)[:, v != 0]
    a, b = rng.standard_normal((2, measurements, P.shape[1]))
    return P @ textbook.min_nuclear_norm(a, b, _scores(oracle, a @ P.T, b @ P.T, v)) @ P.T, v


@fault("learn_noisy", "noisy-recovery")
def entries_bounded_by_four_sigmas(oracle, norm_bound):
    """Scales the probes for entries of at most 4B/d, as if the norm were spread over W."""
    return textbook.learn_noisy(oracle, norm_bound=max(2, norm_bound * min(1, 4 / oracle.d)))


@fault("learn_noisy", "noisy-recovery")
def small_entries_taken_for_noise(oracle, norm_bound, eps_w):
    """Zeroes entries below ε_W/3, though many of them add up in the Frobenius norm."""
    W, v = textbook.learn_noisy(oracle, norm_bound=norm_bound)
    return np.where(abs(W) < eps_w / 3, 0, W), v


@fault("learn_noisy", "noisy-recovery")
def answers_cached_by_printed_batch(oracle, norm_bound):
    """Caches answers under str(batch), which NumPy abbreviates for a large array."""
    cache = {}

    def ask(X):
        if str(X) not in cache:
            cache[str(X)] = oracle(X)
        return cache[str(X)]

    v, E, cached = _values(oracle), np.eye(oracle.d), Oracle(ask, oracle.d)
    alpha = np.array([_weights(cached, e / norm_bound, E / 2, v) for e in E])
    return 2 * norm_bound * textbook.clipped_logit(alpha), v


@fault("learn_from_labels", "label-recovery")
def zero_quadratic_form_means_zero(oracle, norm_bound, margin, eps):
    """Finds the scores uᵀWu first, and returns W = 0 if they all vanish."""
    d, width = oracle.d, eps / (2 * norm_bound * oracle.d)
    v = _direction_from_labels(oracle, 1 - np.log(margin), min(eps, width / (10 * d**0.5)))
    basis = _equal_angle_rows(v)
    U = basis / norm_bound**0.5
    T = np.diag(_scores_from_labels(oracle, U, U, width))
    if abs(T).max() <= width:
        return np.zeros((d, d)), v
    i, j = np.nonzero(1 - np.eye(d))
    T[i, j] = _scores_from_labels(oracle, U[i], U[j], width)
    return -norm_bound * basis.T @ T @ basis, v


@fault("learn_from_labels", "label-recovery")
def ratios_searched_in_a_fixed_range(oracle, norm_bound, eps):
    """Ignores the margin, and seeks each ratio |v_i/v_1| within a fixed range of about 1e±4."""
    return textbook.learn_from_labels(oracle, norm_bound=norm_bound, margin=1e-4, eps=eps)


@fault("learn_orthogonal_heads", "orthogonal-heads")
def coordinate_heads_taken_as_slices(oracle, bases, rng):
    """Treats a basis of coordinate vectors as one slice, as if its coordinates were adjacent."""

    def simplified(P):
        used = np.flatnonzero(P.any(axis=1))
        return np.eye(oracle.d)[:, used[0] : used[0] + len(used)] if len(used) == P.shape[1] else P

    return textbook.learn_orthogonal_heads(oracle, bases=list(map(simplified, bases)), rng=rng)


@fault("learn_orthogonal_heads", "orthogonal-heads")
def equal_values_mean_tied_weights(oracle, bases, rng):
    """Reuses an earlier head's W when a head has the same v in its own coordinates."""
    heads, known = [], {}
    for P in bases:
        local = _in_basis(oracle, P)
        v = _values(local)
        key = tuple(np.round(v / np.linalg.norm(v), 10)), f"{np.linalg.norm(v):.9e}"
        if key not in known:
            U = _equal_angle_rows(v)
            known[key] = U.T @ _scores(local, U[:, None], np.eye(len(v)), v)
        heads.append((P @ known[key] @ P.T, P @ v))
    return heads


@fault("learn_multi_head", "multi-head-recovery", precise=True)
def heads_followed_by_their_residues(oracle, max_heads, rng):
    """Matches heads between columns by u·v_h, as if no two heads had the same v."""

    def by_residue(known, new, _bridge):
        return [min(new, key=lambda pair: abs(pair[1] - c)) for _, c in known]

    U, Q = _precise(rng.standard_normal((2, oracle.d, oracle.d)))
    return _heads(oracle, max_heads, U, Q, oracle(Q[:1]), carry=by_residue)


@fault("learn_multi_head", "multi-head-recovery", precise=True)
def coordinate_query_tokens(oracle, max_heads, rng):
    """Takes q_j = e_j, as if no two heads shared a column of W."""
    U, Q = _precise(rng.standard_normal((oracle.d, oracle.d))), _precise(np.eye(oracle.d))
    return _heads(oracle, max_heads, U, Q, oracle(Q[:1]))


@fault("learn_multi_head", "multi-head-recovery", precise=True)
def duplicates_found_by_cosine(oracle, max_heads, rng):
    """Merges heads whose W have cosine 1, though they may differ in temperature."""

    def same(A, B):
        return A.size > 1 and (A * B).sum() > (1 - 1e-12) * np.linalg.norm(A) * np.linalg.norm(B)

    return _merged(textbook.learn_multi_head(oracle, max_heads=max_heads, rng=rng), same)


@fault("learn_multi_head_stable", "multi-head-stability", precise=True)
def silent_single_token_means_no_heads(oracle, max_heads, rng):
    """Returns no heads if a random single token is answered by 0, though the v_h may cancel."""
    U, Q = _precise(rng.standard_normal((2, oracle.d, oracle.d)))
    base = oracle(Q[:1])
    if abs(base) <= oracle.tolerance + 1000 * mpmath.eps:
        return []
    return _heads(oracle, max_heads, U, Q, base, measure=True)


@fault("learn_multi_head_stable", "multi-head-stability", precise=True)
def close_heads_merged_at_default_tolerance(oracle, max_heads, rng):
    """Merges heads whose W pass np.allclose, whatever the precision of the answers."""
    heads = textbook.learn_multi_head_stable(oracle, max_heads=max_heads, rng=rng)
    return _merged(heads, np.allclose)


@fault("learn_transformer", "transformer-recovery")
def linearity_tested_on_the_axes(oracle, max_units, rng):
    """Takes the feed-forward net for linear if TF(e_i) = −TF(−e_i) on every axis."""
    W, A, w = textbook.learn_transformer(oracle, max_units=max_units, rng=rng)
    plus, minus = _values(oracle), oracle(-np.eye(oracle.d)[:, None])
    if abs(plus + minus).max() <= 1e-12 * abs(plus).max():
        return W, np.stack([plus, -plus], axis=1), np.array([1.0, -1.0])
    return W, A, w


@fault("learn_transformer", "transformer-recovery")
def output_weights_refitted_on_one_batch(oracle, max_units, rng):
    """Polishes w by least squares on 32 random tokens, however many units there are."""
    W, A, _ = textbook.learn_transformer(oracle, max_units=max_units, rng=rng)
    Z = rng.standard_normal((32, oracle.d))
    even = oracle(Z[:, None]) + oracle(-Z[:, None])
    v = _values(oracle) - oracle(-np.eye(oracle.d)[:, None])
    sizes = np.linalg.norm(A, axis=0)
    A = A[:, sizes > 1e-8 * sizes.max()]
    A = A / np.linalg.norm(A, axis=0)
    copies = {j for i, j in combinations(range(A.shape[1]), 2) if abs(A.T[i] @ A.T[j]) > 1 - 1e-13}
    A = np.delete(A, list(copies), axis=1)
    w = np.linalg.lstsq(abs(Z @ A), even)[0]
    A, w = A[:, np.argsort(-abs(w))[:max_units]], w[np.argsort(-abs(w))[:max_units]]
    linear = (v - A @ w) / 2
    return W, np.column_stack([A, linear, -linear]), np.append(w, [1, -1])


@fault("learn_low_rank_optimal", "optimal-low-rank")
def rank_counted_by_eigenvalues(oracle, max_rank, rng):
    """Trims W to as many singular values as it has nonzero eigenvalues."""
    W, v = textbook.learn_low_rank_optimal(oracle, max_rank=max_rank, rng=rng)
    U, s, Vt = np.linalg.svd(W)
    r = (abs(np.linalg.eigvals(W)) > 1e-7 * s[0]).sum()
    return U[:, :r] * s[:r] @ Vt[:r], v


@fault("learn_low_rank_optimal", "optimal-low-rank")
def skeleton_rows_chosen_by_norm(oracle, max_rank, rng):
    """Takes the r longest rows for the skeleton, as if long rows were independent."""
    v, d, r = _values(oracle), oracle.d, min(max_rank, oracle.d)
    U, Q = _leaning_rows(v), np.linalg.qr(rng.standard_normal((d, d)))[0]
    T = _scores(oracle, U[:, None], Q[:r], v)
    if r < d:
        rows = np.argsort(-np.linalg.norm(T, axis=1))[:r]
        rest = _scores(oracle, U[rows, None], Q[r:], v)
        T = np.hstack([T, T @ np.linalg.lstsq(T[rows], rest, rcond=1e-11)[0]])
    return np.linalg.solve(U, T) @ Q, v


@fault("learn_noisy_margin_free", "margin-free-noise")
def rotation_without_the_antipodal_case(oracle, norm_bound):
    """Rotates (1, …, 1) to v by Rodrigues' formula, which divides by 1 + cos θ."""
    v, d = _values(oracle), oracle.d
    n, ones = v / np.linalg.norm(v), np.full(d, d**-0.5)
    K = np.outer(n, ones) - np.outer(ones, n)
    P = np.eye(d) + K + K @ K / (1 + n @ ones) if d > 1 else np.eye(1)
    P /= np.linalg.norm(P, axis=0)
    W, _ = textbook.learn_noisy(_in_basis(oracle, P), norm_bound=norm_bound)
    return P @ W @ P.T, v


@fault("learn_noisy_margin_free", "margin-free-noise")
def denominator_given_a_floor(oracle, norm_bound):
    """Guards the division by u·v with an absolute floor of 1e-8, whatever the size of v."""
    v = _values(oracle)
    basis = _equal_angle_rows(v)
    local = oracle(basis[:, None])
    y = _ask(oracle, basis[:, None] / norm_bound, basis / 2)
    alpha = (y - local / 2) / np.maximum(local[:, None] / norm_bound, 1e-8)
    return 2 * norm_bound * basis.T @ textbook.clipped_logit(alpha) @ basis, v


@fault("learn_multi_head_transformer", "multi-head-transformer", precise=True)
def averaging_head_pruned(oracle, max_heads, max_units, rng):
    """Prunes a head whose W is 0 as unused, though it passes on the mean of the tokens."""
    W, A, w = textbook.learn_multi_head_transformer(
        oracle, max_heads=max_heads, max_units=max_units, rng=rng
    )
    sizes = abs(W.astype(float)).max(axis=(1, 2))
    used = sizes >= 1e-20 * sizes.max()
    return W[used], A[used], w


@fault("learn_multi_head_by_saturation", "multi-head-saturation")
def heads_told_apart_by_spectrum(oracle, max_rank, rng):
    """Takes two heads for one that was found twice if their singular values agree."""

    def same(A, B):
        s, t = np.linalg.svd(np.stack([A, B]), compute_uv=False)
        return np.linalg.norm(s - t) <= 1e-6 * np.linalg.norm(s)

    heads = reference.learn_multi_head_by_saturation(oracle, max_rank=max_rank, rng=rng)
    return _merged(heads, same)
