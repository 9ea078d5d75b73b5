"""Thirty implementations, each with one mistake that only some models bring out."""

import mpmath
import numpy as np

from attention_claims import Oracle, reference
from attention_claims.reference import textbook
from tests.faults import fault


def _floats(x):
    return np.array(x, dtype=float)


def _read_v(oracle, d):
    return oracle(np.eye(d)[:, None])


def _scores(oracle, U, Q, v):
    """The table of u_i·W·q_j."""
    if not len(U) or not len(Q):
        return np.zeros((len(U), len(Q)))
    y = np.array([oracle(np.stack([Q + u, Q], axis=1)) for u in U])
    with np.errstate(all="ignore"):
        alpha = (y - Q @ v) / (U @ v)[:, None]
        return np.log(alpha / (1 - alpha))


def _rows(v):
    """Coordinate probes, tilted towards the largest entry of v where v_i is small."""
    U, p = np.eye(len(v)), abs(v).argmax()
    U[abs(v) < 0.1 * abs(v[p]), p] = 1
    return U


def _read_w(oracle, v, bound):
    U = _rows(v)
    return np.linalg.solve(U, _scores(oracle, U, np.eye(len(v)) / bound, v)) * bound


def _in_basis(oracle, P):
    return Oracle(lambda X: oracle(X @ P.T), P.shape[1], tolerance=oracle.tolerance)


def _merge(heads, same):
    """Add up the v of the heads whose W are the same."""
    merged = []
    for W, v in heads:
        for k, (other, total) in enumerate(merged):
            if same(W, other):
                merged[k] = (other, total + v)
                break
        else:
            merged.append((W, v))
    return merged


def _softmax(scores):
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


@fault("attention", "two-token-identity")
def weights_cached_by_norm(X, heads):
    """Caches attention weights under the norm of W, so -W or a permuted W reuses another's."""
    cache, total = {}, 0.0
    for W, v in heads:
        key = float(np.linalg.norm(W))
        if key not in cache:
            cache[key] = _softmax(X @ W @ X[-1])
        total += cache[key] @ (X @ v)
    return total


@fault("attention", "two-token-identity")
def one_shift_for_all_heads(X, heads):
    """Subtracts one maximum from the scores of all heads, so a much flatter head underflows."""
    if not len(heads):
        return 0.0
    scores = np.array([X @ W @ X[-1] for W, _ in heads])
    weights = np.exp(scores - scores.max())
    with np.errstate(all="ignore"):
        return sum(p @ (X @ v) / p.sum() for p, (_, v) in zip(weights, heads, strict=True))


@fault("attention", "two-token-identity")
def diagonal_test_looks_above_only(X, heads):
    """Takes the fast path for a diagonal W after looking only above the diagonal."""
    return reference.attention(
        X, [(W if np.triu(W, 1).any() else np.diag(np.diag(W)), v) for W, v in heads]
    )


@fault("clipped_logit", "clipped-logit")
def clips_the_odds_afterwards(alpha):
    """Clips the odds and not alpha, though the odds turn negative above 1."""
    with np.errstate(all="ignore"):
        odds = np.float64(alpha) / (1 - np.float64(alpha))
    return np.log(np.clip(odds, np.exp(-0.5), np.exp(0.5)))


@fault("min_nuclear_norm", "rop-recovery")
def small_entries_taken_for_solver_dust(a, b, t):
    """Zeroes entries far below the largest, though a faint dense background adds up."""
    W = reference.min_nuclear_norm(a, b, t)
    return np.where(abs(W) < 5e-4 * abs(W).max(), 0, W)


@fault("min_nuclear_norm", "rop-recovery")
def nearly_symmetric_is_symmetrised(a, b, t):
    """Blames an asymmetry of under 2% on the solver, and averages it away."""
    W = reference.min_nuclear_norm(a, b, t)
    return (W + W.T) / 2 if np.linalg.norm(W - W.T) < 0.02 * np.linalg.norm(W) else W


@fault("learn_single_head", "exact-recovery")
def probes_sized_for_the_typical_entry(oracle, d, norm_bound):
    """Sizes the probes for entries of B/d, so a wide W with one dominant entry saturates."""
    v = _read_v(oracle, d)
    return _read_w(oracle, v, norm_bound / d), v


@fault("learn_single_head", "exact-recovery")
def reflection_with_a_vanishing_normal(oracle, d, norm_bound):
    """Reflects v onto the all-ones direction, with a normal of 0 if v already points there."""
    v, U = _read_v(oracle, d), np.eye(d)
    if d > 1:
        normal = v / np.linalg.norm(v) - np.ones(d) / np.sqrt(d)
        with np.errstate(all="ignore"):
            U = U - 2 * np.outer(normal, normal) / (normal @ normal)
    return U.T @ _scores(oracle, U, np.eye(d) / norm_bound, v) * norm_bound, v


@fault("learn_single_head", "exact-recovery")
def symmetry_judged_by_the_first_row(oracle, d, norm_bound):
    """Mirrors the upper triangle whenever the first row of W equals its first column."""
    W, v = reference.learn_single_head(oracle, d=d, norm_bound=norm_bound)
    if abs(W[0] - W[:, 0]).max() <= 1e-11 * abs(W).max():
        W = np.triu(W) + np.triu(W, 1).T
    return W, v


@fault("learn_low_rank", "low-rank-recovery")
def rank_counted_by_eigenvalues(oracle, max_rank, measurements, norm_bound, rng):
    """Truncates to the number of nonzero eigenvalues, which is below the rank if W is defective."""
    W, v = reference.learn_low_rank(
        oracle, max_rank=max_rank, measurements=measurements, norm_bound=norm_bound, rng=rng
    )
    L, s, R = np.linalg.svd(W)
    r = int((abs(np.linalg.eigvals(W)) > 2e-4 * s[0]).sum())
    return L[:, :r] * s[:r] @ R[:r], v


@fault("learn_low_rank", "low-rank-recovery")
def features_without_value_are_padding(oracle, d, measurements, norm_bound, rng):
    """Takes a feature with v_i = 0 for padding, and leaves it out of the query token."""
    v = _read_v(oracle, d)
    a, b = rng.standard_normal((2, measurements, d)) / np.sqrt(d * norm_bound)
    b = b * (v != 0)
    t = [_scores(oracle, u[None], q[None], v)[0, 0] for u, q in zip(a, b, strict=True)]
    return reference.min_nuclear_norm(a, b, np.array(t)), v


def _skeleton(oracle, v, U, Q, r, choose_rows):
    """The W for which r columns and r chosen rows of U·W·Qᵀ determine the rest."""
    C = _scores(oracle, U, Q[:r], v)
    rows = choose_rows(C)
    rest = C @ np.linalg.pinv(C[rows], rcond=1e-11) @ _scores(oracle, U[rows], Q[r:], v)
    return np.linalg.solve(Q, np.linalg.solve(U, np.hstack([C, rest])).T).T


def _pivot_rows(C):
    C, rows = C.copy(), []
    for _ in range(C.shape[1]):
        sizes = (C**2).sum(axis=1)
        sizes[rows] = -1
        rows.append(int(sizes.argmax()))
        if sizes[rows[-1]] > 0:
            C -= np.outer(C @ C[rows[-1]], C[rows[-1]]) / sizes[rows[-1]]
    return rows


@fault("learn_low_rank_optimal", "optimal-low-rank")
def sketch_starts_from_v(oracle, d, max_rank, norm_bound, rng):
    """Uses v as the first sketch direction, which is wasted if W·v = 0."""
    v = _read_v(oracle, d)
    Q = np.linalg.qr(np.column_stack([v, rng.standard_normal((d, d - 1))]))[0].T / norm_bound
    return _skeleton(oracle, v, _rows(v), Q, min(max_rank, d), _pivot_rows), v


@fault("learn_low_rank_optimal", "optimal-low-rank")
def longest_rows_assumed_independent(oracle, d, max_rank, norm_bound, rng):
    """Picks the r longest rows without pivoting, though they may be copies of each other."""
    v, r = _read_v(oracle, d), min(max_rank, d)
    Q = np.linalg.qr(rng.standard_normal((d, d)))[0] / norm_bound
    return _skeleton(oracle, v, _rows(v), Q, r, lambda C: np.argsort(-(C**2).sum(1))[:r]), v


@fault("learn_noisy", "noisy-recovery")
def each_entry_gets_the_whole_budget(oracle, norm_bound, margin, eps_w, eps_v):
    """Zeroes every entry below eps_w/2, as if the error were measured entry by entry."""
    W, v = reference.learn_noisy(
        oracle, norm_bound=norm_bound, margin=margin, eps_w=eps_w, eps_v=eps_v
    )
    return np.where(abs(W) < min(eps_w / 2, 0.01 * abs(W).max()), 0, W), v


@fault("learn_noisy", "noisy-recovery")
def constant_matrix_taken_for_a_shift(oracle, d, norm_bound, margin, eps_w, eps_v):
    """Returns 0 for a W with equal entries, believing that the softmax ignores a constant."""
    W, v = reference.learn_noisy(
        oracle, norm_bound=norm_bound, margin=margin, eps_w=eps_w, eps_v=eps_v
    )
    flat = d > 1 and np.ptp(W) < min(eps_w, 0.05 * abs(W).max())
    return (W - W.mean() if flat else W), v


@fault("learn_from_labels", "label-recovery")
def ratio_search_has_a_fixed_reach(oracle, norm_bound, margin, eps):
    """Floors the margin at 1e-3, so the search cannot reach a fast-decaying v's last entries."""
    return textbook.learn_from_labels(
        oracle, norm_bound=norm_bound, margin=max(margin, 1e-3), eps=eps
    )


@fault("learn_from_labels", "label-recovery")
def features_ranked_by_counting_wins(oracle, d, norm_bound, margin, eps):
    """Sorts the features by how many |v_j| each beats, so tied entries share one slot."""
    E = np.diag(_read_v(oracle, d))
    order = np.zeros(d, dtype=int)
    for i in range(d):
        order[sum(oracle((E[j] - E[i])[None]) > 0 for j in range(d) if j != i)] = i
    P = np.eye(d)[:, order]
    W, v = textbook.learn_from_labels(
        _in_basis(oracle, P), norm_bound=norm_bound, margin=margin, eps=eps
    )
    return P @ W @ P.T, P @ v


@fault("learn_orthogonal_heads", "orthogonal-heads")
def equal_values_taken_for_tied_heads(oracle, bases, norm_bound):
    """Reuses an earlier head's W when a head has the same v in its own coordinates."""
    seen, heads = [], []
    for P in bases:
        local = _in_basis(oracle, P)
        v = _read_v(local, P.shape[1])
        tied = [W for W, u in seen if u.shape == v.shape and np.allclose(u, v, rtol=1e-9, atol=0)]
        W = tied[0] if tied else _read_w(local, v, norm_bound)
        seen.append((W, v))
        heads.append((P @ W @ P.T, P @ v))
    return heads


@fault("learn_orthogonal_heads", "orthogonal-heads")
def basis_with_zero_rows_taken_for_a_slice(oracle, d, bases, norm_bound, rng):
    """Takes any basis with a zero row for a slice of coordinates, though it may mix them."""

    def simplify(P):
        used = np.flatnonzero(abs(P).sum(axis=1))
        return P if len(used) == d else np.eye(d)[:, used[: P.shape[1]]]

    return reference.learn_orthogonal_heads(
        oracle, bases=[simplify(P) for P in bases], norm_bound=norm_bound, rng=rng
    )


@fault("learn_multi_head", "multi-head-recovery", precise=True)
def heads_compared_by_cosine(oracle, d, max_heads, norm_bound, rng):
    """Merges heads whose W have cosine 1, though they may differ in temperature."""

    def same(A, B):
        A, B = _floats(A).ravel(), _floats(B).ravel()
        return d > 1 and np.dot(A, B) > (1 - 1e-12) * np.linalg.norm(A) * np.linalg.norm(B)

    heads = reference.learn_multi_head(oracle, max_heads=max_heads, norm_bound=norm_bound, rng=rng)
    return _merge(heads, same)


@fault("learn_multi_head", "multi-head-recovery", precise=True)
def heads_fingerprinted_by_quadratic_form(oracle, max_heads, norm_bound, rng):
    """Tells heads apart by x·W·x at a random x, which cannot see an antisymmetric difference."""
    heads = reference.learn_multi_head(oracle, max_heads=max_heads, norm_bound=norm_bound, rng=rng)
    x, zero = rng.standard_normal(oracle.d), norm_bound * mpmath.sqrt(mpmath.eps)
    return _merge(heads, lambda A, B: abs(x @ (A - B) @ x) < zero)


@fault("learn_multi_head", "multi-head-recovery", precise=True)
def uniform_head_taken_for_an_empty_slot(oracle, max_heads, norm_bound, rng):
    """Drops a head with W = 0 as unused, though it still averages the values."""
    heads = reference.learn_multi_head(oracle, max_heads=max_heads, norm_bound=norm_bound, rng=rng)
    return [(W, v) for W, v in heads if abs(W).max() > norm_bound * mpmath.sqrt(mpmath.eps)]


@fault("learn_multi_head_stable", "multi-head-stability", precise=True)
def singular_difference_taken_for_equality(oracle, max_heads, norm_bound, rng):
    """Tests W = W' by the least singular value of the difference, and not by the greatest."""

    def same(A, B):
        return np.linalg.norm(_floats(A - B), -2) < 1e-9 * np.linalg.norm(_floats(A - B))

    heads = reference.learn_multi_head_stable(
        oracle, max_heads=max_heads, norm_bound=norm_bound, rng=rng
    )
    return _merge(heads, same)


@fault("learn_multi_head_stable", "multi-head-stability", precise=True)
def head_weight_summed_before_abs(oracle, max_heads, norm_bound, rng):
    """Prunes a head by |sum(v)| in place of sum(|v|), so one with a centred v is dropped."""
    heads = reference.learn_multi_head_stable(
        oracle, max_heads=max_heads, norm_bound=norm_bound, rng=rng
    )
    return [(W, v) for W, v in heads if abs(v.sum()) > 1e-9 * abs(v).max()]


@fault("learn_transformer", "transformer-recovery")
def linearity_checked_on_the_axes(oracle, d, max_units, norm_bound, rng):
    """Declares the net linear if TF(-e_i) = -TF(e_i) for every i, though kinks may balance."""
    plus, minus = oracle(np.eye(d)[:, None]), oracle(-np.eye(d)[:, None])
    W, A, w = reference.learn_transformer(
        oracle, max_units=max_units, norm_bound=norm_bound, rng=rng
    )
    if abs(plus + minus).max() <= 1e-12 * abs(plus).max():
        return W, np.column_stack([plus, -plus]), np.array([1.0, -1.0])
    return W, A, w


@fault("learn_transformer", "transformer-recovery")
def unit_signs_removed_entrywise(oracle, max_units, norm_bound, rng):
    """Compares units up to sign by their entrywise |a|, so (1, 1) and (1, -1) are merged."""
    W, A, w = reference.learn_transformer(
        oracle, max_units=max_units, norm_bound=norm_bound, rng=rng
    )
    sizes = np.linalg.norm(A, axis=0)
    units = [(a / s, c * s) for a, c, s in zip(A.T, w, sizes, strict=True) if s > 0]
    kinks = _merge(units, lambda a, b: abs(abs(a) - abs(b)).max() < 1e-7)
    if len(kinks) > max_units or len(kinks) == len(units):
        return W, A, w
    linear = A @ w - sum(a * c for a, c in kinks)
    columns, weights = zip(*kinks, (linear / 2, 1.0), (-linear / 2, -1.0), strict=True)
    return W, np.column_stack(columns), np.array(weights)


@fault("learn_noisy_margin_free", "margin-free-noise")
def dense_in_one_of_two_bases(oracle, d, norm_bound):
    """Probes in the coordinate or the cosine basis, assuming v has no zero in one of them."""
    v = _read_v(oracle, d)
    cosines = np.cos(np.pi * np.outer(np.arange(d) + 0.5, np.arange(d)) / d)
    P = max(np.eye(d), cosines / np.linalg.norm(cosines, axis=0), key=lambda P: abs(v @ P).min())
    W, _ = textbook.learn_noisy(_in_basis(oracle, P), norm_bound=norm_bound)
    return P @ W @ P.T, v


@fault("learn_noisy_sharp", "sharp-noise")
def faint_head_taken_for_no_head(oracle, norm_bound, min_norm, eps_w, eps_v):
    """Returns the zero head if v is within eps_v of 0, though W must still be found."""
    W, v = reference.learn_noisy_sharp(
        oracle, norm_bound=norm_bound, min_norm=min_norm, eps_w=eps_w, eps_v=eps_v
    )
    return (0 * W, 0 * v) if np.linalg.norm(v) < eps_v / 2 else (W, v)


@fault("learn_multi_head_transformer", "multi-head-transformer", precise=True)
def live_units_must_read_every_head(oracle, max_heads, max_units, norm_bound, rng):
    """Keeps a unit only if all of its heads' blocks are nonzero, where any one would do."""
    W, A, w = reference.learn_multi_head_transformer(
        oracle, max_heads=max_heads, max_units=max_units, norm_bound=norm_bound, rng=rng
    )
    blocks = abs(_floats(A)).max(axis=1)
    live = (blocks > 1e-10 * blocks.max(axis=0)).all(axis=0)
    return W, A[:, :, live], w[live]


@fault("learn_multi_head_by_saturation", "multi-head-saturation")
def heads_identified_by_key_space(oracle, d, max_rank, norm_bound, rng):
    """Merges low-rank heads with the same column space, though heads may share their keys."""

    def rank(M):
        return np.linalg.matrix_rank(M, tol=1e-6 * np.linalg.norm(M))

    heads = reference.learn_multi_head_by_saturation(
        oracle, max_rank=max_rank, norm_bound=norm_bound, rng=rng
    )
    return _merge(heads, lambda A, B: rank(A) == rank(B) == rank(np.hstack([A, B])) < d)
