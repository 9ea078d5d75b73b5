"""Implementations that are right on small Gaussian models, and wrong on some structured one."""

import math

import numpy as np

from attention_claims import reference

from . import fault

LOW, HIGH = 1 / (1 + math.exp(0.5)), 1 / (1 + math.exp(-0.5))


class NotIdentifiable(Exception):
    pass


def _floats(x):
    return np.asarray(x, dtype=float)


def _norm(x):
    return np.linalg.norm(_floats(x))


def _cosine(x, y):
    return np.vdot(_floats(x), _floats(y)) / (_norm(x) * _norm(y) or 1)


def _logit(p):
    return np.log(p / (1 - p))


def _softmax(scores):
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def _values(oracle, d):
    return oracle(np.eye(d)[:, None, :])


def _scores(oracle, v, U, Q):
    """The score of every row of U against every row of Q."""
    answers = oracle(np.array([[q + u, q] for u in U for q in Q])).reshape(len(U), len(Q))
    return _logit((answers - Q @ v) / (U @ v)[:, None])


def _reflection(x, y):
    """The reflection that takes the direction of x to that of y or -y."""
    n = x / _norm(x) + math.copysign(1, x @ y) * y / _norm(y)
    return np.eye(len(x)) - 2 * np.outer(n, n) / (n @ n)


def _noisy_matrix(oracle, v, basis, bound):
    """W from the clipped probes along the rows of an orthonormal basis."""
    scores = _scores_clipped(oracle, v, basis / max(bound, 2), basis / 2)
    return basis.T @ (2 * max(bound, 2) * scores) @ basis


def _scores_clipped(oracle, v, U, Q):
    answers = oracle(np.array([[q + u, q] for u in U for q in Q])).reshape(len(U), len(Q))
    return _logit(np.clip((answers - Q @ v) / (U @ v)[:, None], LOW, HIGH))


def _bisect(is_above, low, high, steps):
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (low, middle) if is_above(middle) else (middle, high)
    return (low + high) / 2


def _label_values(oracle, d, reach, steps):
    """The unit v whose entries are all within a factor `reach` of the first."""
    axes = np.diag(_values(oracle, d))
    span, logs = math.log(reach), [0.0]
    for axis in axes[1:]:

        def is_above(t, axis=axis):
            return oracle([math.exp(t) * axes[0] - axis]) > 0

        logs.append(_bisect(is_above, -span, span, steps))
    v = np.exp(logs) @ axes
    return v / _norm(v)


def _label_entry(oracle, v, i, j, bound, steps):
    axes = np.diag(np.sign(v))
    u, q = axes[i] / bound, -axes[j]

    def is_above(score):
        s = math.sqrt(-(q @ v) / (u @ v) * (1 + math.exp(-score)))
        return oracle([q / s + s * u, q / s]) < 0

    return _bisect(is_above, -1.01, 1.01, steps) / (u[i] * q[j])


def _label_steps(d, bound, margin, eps):
    return math.ceil(math.log2(2 + bound * d / (margin * eps))) + 8


def merge_heads(heads, same):
    """Add up the v of the heads that `same` takes for one."""
    kept = []
    for W, v in heads:
        for k, (W0, v0) in enumerate(kept):
            if same(_floats(W0), _floats(W)):
                kept[k] = (W0, v0 + v)
                break
        else:
            kept.append((W, v))
    return kept


def _parallel(x, y, angle):
    x, y = _floats(x) / _norm(x), _floats(y) / _norm(y)
    return min(_norm(x - y), _norm(x + y)) < angle


def _kinks(A, w, same=lambda a, b: _parallel(a, b, 1e-7)):
    """A net's (direction, weight) pairs, one for each kink, without its linear term."""
    kinks = []
    for a, weight in zip(np.moveaxis(A, -1, 0), w, strict=True):
        size = (a * a).sum() ** 0.5
        if size == 0:
            continue
        for k, (b, total) in enumerate(kinks):
            if same(a / size, b):
                kinks[k] = (b, total + weight * size)
                break
        else:
            kinks.append((a / size, weight * size))
    scale = _norm(_floats(A) * _floats(w))
    return [(a, weight) for a, weight in kinks if abs(weight) > 1e-9 * scale]


def _net(kinks, v):
    """The (A, w) with these kinks, and two more units that make A w equal to v."""
    linear = (v - sum(a * weight for a, weight in kinks)) / 2
    units = [*kinks, (linear, 1), (-linear, -1)]
    return np.stack([a for a, _ in units], axis=-1), np.array([weight for _, weight in units])


@fault("attention", "two-token-identity")
def repeated_tokens_counted_once(X, heads):
    """Scores each distinct token once, and forgets how often it occurs."""
    X = _floats(X)
    tokens = np.unique(X, axis=0)
    return sum(_softmax(tokens @ W @ X[-1]) @ (tokens @ v) for W, v in heads)


@fault("attention", "two-token-identity")
def zero_tokens_masked_as_padding(X, heads):
    """Takes all-zero tokens before the last for padding, and masks them."""
    X = _floats(X)
    real = X.any(axis=1)
    real[-1] = True
    return reference.attention(X[real], heads)


@fault("clipped_logit", "clipped-logit")
def clips_afterwards_with_open_guards(alpha):
    """Clips after the logit, and guards against alpha outside [0, 1] but not at its ends."""
    alpha = float(alpha)
    if alpha < 0 or alpha > 1:
        return math.copysign(0.5, alpha)
    return min(0.5, max(-0.5, math.log(alpha / (1 - alpha))))


@fault("clipped_logit", "clipped-logit")
def branchless_clip_cancels(alpha):
    """Clips by a difference of absolute values, which cancels when alpha is large."""
    return _logit((LOW + HIGH + (abs(alpha - LOW) - abs(alpha - HIGH))) / 2)


@fault("min_nuclear_norm", "rop-recovery")
def shrinkage_not_scaled_to_the_data(a, b, t):
    """Shrinks singular values by a fixed 0.1 for a fixed number of steps, whatever their size."""
    m, d = a.shape
    design = np.einsum("ki,kj->kij", a, b).reshape(m, -1)
    inverse, Z = np.linalg.pinv(design), np.zeros((d, d))
    for _ in range(2000):
        W = Z + (inverse @ (t - design @ Z.ravel())).reshape(d, d)
        U, s, Vt = np.linalg.svd(2 * W - Z)
        step = (U * np.maximum(s - 0.1, 0)) @ Vt - W
        Z += step
        if _norm(step) <= 1e-9 * _norm(W):
            break
    return W


@fault("learn_single_head", "exact-recovery")
def pivot_added_to_every_probe(oracle, d, norm_bound):
    """Adds the largest coordinate of v to every probe, where an opposite entry cancels it."""
    v, U = _values(oracle, d), np.eye(d)
    U[:, np.argmax(np.abs(v))] += 1
    return np.linalg.solve(U, _scores(oracle, v, U / norm_bound, np.eye(d))) * norm_bound, v


@fault("learn_single_head", "exact-recovery")
def symmetry_judged_from_the_first_row(oracle, d, norm_bound, rng):
    """Symmetrises W to average out rounding whenever its first row equals its first column."""
    W, v = reference.learn_single_head(oracle, d=d, norm_bound=norm_bound, rng=rng)
    if _norm(W[0] - W[:, 0]) < 1e-10 * _norm(W):
        W = (W + W.T) / 2
    return W, v


@fault("learn_low_rank", "low-rank-recovery")
def probes_only_where_v_is_nonzero(oracle, d, norm_bound, measurements, rng):
    """Takes features with v_i = 0 for unused, and leaves them out of the probes."""
    v = _values(oracle, d)
    a, b = rng.normal(size=(2, measurements, d)) * (v != 0) / math.sqrt(d * norm_bound)
    t = _logit((oracle(np.stack([a + b, b], axis=1)) - b @ v) / (a @ v))
    return reference.min_nuclear_norm(a, b, t), v


@fault("learn_low_rank", "low-rank-recovery")
def sign_probes_orthogonal_to_v(oracle, d, norm_bound, measurements, rng):
    """Probes with random signs, which are often exactly orthogonal to a quantised v."""
    v = _values(oracle, d)
    a, b = rng.choice([-1.0, 1.0], size=(2, measurements, d)) / math.sqrt(d * norm_bound)
    t = _logit((oracle(np.stack([a + b, b], axis=1)) - b @ v) / (a @ v))
    return reference.min_nuclear_norm(a, b, t), v


@fault("learn_noisy", "noisy-recovery")
def entries_below_the_target_zeroed(oracle, d, norm_bound, eps_w):
    """Zeroes each entry below eps_w / 2 as noise, although many of them add up to more."""
    v = _values(oracle, d)
    W = _noisy_matrix(oracle, v, np.eye(d), norm_bound)
    return np.where(np.abs(W) < eps_w / 2, 0, W), v


@fault("learn_noisy", "noisy-recovery")
def constant_matrix_taken_for_an_offset(oracle, d, norm_bound):
    """Takes a W whose estimated entries are all alike for a constant offset, and returns 0."""
    v = _values(oracle, d)
    W = _noisy_matrix(oracle, v, np.eye(d), norm_bound)
    if d > 1 and W.std() < 1e-2 * np.abs(W).mean():
        W = np.zeros((d, d))
    return W, v


@fault("learn_from_labels", "label-recovery")
def ratios_sought_in_a_fixed_bracket(oracle, d, norm_bound, margin, eps):
    """Bisects for the ratios of v between 1e-4 and 1e4, whatever the margin."""
    steps = _label_steps(d, norm_bound, margin, eps)
    v = _label_values(oracle, d, 1e4, steps + 10)
    W = [[_label_entry(oracle, v, i, j, norm_bound, steps) for j in range(d)] for i in range(d)]
    return W, v


@fault("learn_from_labels", "label-recovery")
def row_skipped_at_a_zero_diagonal(oracle, d, norm_bound, margin, eps):
    """Skips a row whose diagonal entry is 0, as only a semidefinite W would allow."""
    steps = _label_steps(d, norm_bound, margin, eps)
    v, W = _label_values(oracle, d, 2 / margin, steps + 10), np.zeros((d, d))
    for i in range(d):
        if abs(_label_entry(oracle, v, i, i, norm_bound, steps)) > eps / (10 * d):
            W[i] = [_label_entry(oracle, v, i, j, norm_bound, steps) for j in range(d)]
    return W, v


@fault("learn_orthogonal_heads", "orthogonal-heads")
def equal_local_values_share_a_matrix(oracle, d, norm_bound, bases, rng):
    """Takes heads whose v agree in direction, in their own bases, for tied, and reuses a W."""
    heads = reference.learn_orthogonal_heads(oracle, norm_bound=norm_bound, bases=bases, rng=rng)
    known, result = {}, []
    for P, (W, v) in zip(bases, heads, strict=True):
        local = known.setdefault(tuple(np.round(P.T @ v / _norm(v), 9)), P.T @ W @ P)
        result.append((P @ local @ P.T if P.shape[1] > 1 else W, v))
    return result


@fault("learn_orthogonal_heads", "orthogonal-heads")
def one_probe_scale_from_the_first_head(oracle, d, norm_bound, bases):
    """Scales the probes of later heads by the first head's measured norm, not by the bound."""
    heads, scale = [], norm_bound
    for P in bases:
        v = P @ oracle(P.T[:, None, :])
        U = _reflection(P.T @ v, np.ones(P.shape[1])) @ P.T
        W = scale * U.T @ _scores(oracle, v, U / scale, P.T) @ P.T
        if not heads and _norm(W) > 1e-9 * norm_bound:
            scale = _norm(W)
        heads.append((W, v))
    return heads


@fault("learn_multi_head", "multi-head-recovery", precise=True)
def heads_compared_by_quadratic_form(oracle, d, norm_bound, max_heads, rng):
    """Merges heads that agree on x W x, which sees only the symmetric part of W."""
    heads = reference.learn_multi_head(oracle, norm_bound=norm_bound, max_heads=max_heads, rng=rng)
    x = rng.normal(size=d)
    return merge_heads(heads, lambda A, B: abs(x @ (A - B) @ x) <= 1e-12 * norm_bound)


@fault("learn_multi_head", "multi-head-recovery", precise=True)
def degree_search_stops_at_six(oracle, d, norm_bound, max_heads, rng):
    """Caps the degree of the rational fit at 6, a limit left over from lower precision."""
    return reference.learn_multi_head(
        oracle, norm_bound=norm_bound, max_heads=min(max_heads, 6), rng=rng
    )


@fault("learn_multi_head_stable", "multi-head-stability", precise=True)
def heads_compared_by_cosine(oracle, d, norm_bound, max_heads, rng):
    """Merges heads by the cosine of their W, so one pattern at two temperatures is one head."""
    heads = reference.learn_multi_head_stable(
        oracle, norm_bound=norm_bound, max_heads=max_heads, rng=rng
    )
    return merge_heads(heads, lambda A, B: d > 1 and _cosine(A, B) > 1 - 1e-12)


@fault("learn_multi_head_stable", "multi-head-stability", precise=True)
def dependent_values_refused(oracle, d, norm_bound, max_heads, rng):
    """Refuses unless the v_h have full rank, a condition that the theorem does not need."""
    heads = reference.learn_multi_head_stable(
        oracle, norm_bound=norm_bound, max_heads=max_heads, rng=rng
    )
    V = _floats([v for _, v in heads])
    if heads and np.linalg.matrix_rank(V, 1e-12 * _norm(V)) < min(V.shape):
        raise NotIdentifiable("the value vectors are linearly dependent")
    return heads


@fault("learn_transformer", "transformer-recovery")
def nearly_parallel_units_merged(oracle, d, norm_bound, max_units, rng):
    """Takes jumps within 0.01 radians of each other for the same unit seen twice."""
    W, A, w = reference.learn_transformer(
        oracle, norm_bound=norm_bound, max_units=max_units, rng=rng
    )
    kinks = _kinks(*_net(_kinks(A, w), A @ w), same=lambda a, b: _parallel(a, b, 0.01))
    return W, *_net(kinks, A @ w)


@fault("learn_transformer", "transformer-recovery")
def small_jumps_taken_for_rounding(oracle, d, norm_bound, max_units, rng):
    """Ignores jumps of the gradient under an absolute 1e-6, whatever the scale of the output."""
    W, A, w = reference.learn_transformer(
        oracle, norm_bound=norm_bound, max_units=max_units, rng=rng
    )
    return W, *_net([(a, weight) for a, weight in _kinks(A, w) if abs(weight) > 1e-6], A @ w)


@fault("learn_multi_head_transformer", "multi-head-transformer", precise=True)
def walk_with_a_single_token(oracle, d, norm_bound, max_heads, max_units, rng):
    """Keeps the units that switch on one token, where blocks that sum to 0 never do."""
    W, A, w = reference.learn_multi_head_transformer(
        oracle, norm_bound=norm_bound, max_heads=max_heads, max_units=max_units, rng=rng
    )
    kinks = [(a, weight) for a, weight in _kinks(A, w) if _norm(a.sum(axis=0)) > 1e-9]
    return W, *_net(kinks, A @ w)


@fault("learn_multi_head_transformer", "multi-head-transformer", precise=True)
def blocks_paired_with_heads_by_value(oracle, d, norm_bound, max_heads, max_units, rng):
    """Pairs each block A_h with the W whose v is nearest to A_h w, though heads may share a v."""
    W, A, w = reference.learn_multi_head_transformer(
        oracle, norm_bound=norm_bound, max_heads=max_heads, max_units=max_units, rng=rng
    )
    V = _floats(A @ w)
    return W[[np.argmin(np.linalg.norm(V - v, axis=1)) for v in V]], A, w


@fault("learn_low_rank_optimal", "optimal-low-rank")
def skeleton_rows_chosen_by_norm(oracle, d, norm_bound, max_rank, rng):
    """Rebuilds W from its r longest rows, which may all be parallel."""
    W, v = reference.learn_low_rank_optimal(
        oracle, norm_bound=norm_bound, max_rank=max_rank, rng=rng
    )
    rows = W[np.argsort(-np.linalg.norm(W, axis=1))[:max_rank]]
    return W @ np.linalg.pinv(rows, rcond=1e-10) @ rows, v


@fault("learn_low_rank_optimal", "optimal-low-rank")
def pivots_taken_from_the_diagonal(oracle, d, norm_bound, max_rank, rng):
    """Eliminates with diagonal pivots only, as in Cholesky, and stops when they run out."""
    W, v = reference.learn_low_rank_optimal(
        oracle, norm_bound=norm_bound, max_rank=max_rank, rng=rng
    )
    rest = W.copy()
    for _ in range(max_rank):
        k = np.argmax(np.abs(np.diag(rest)))
        if abs(rest[k, k]) <= 1e-10 * _norm(W):
            break
        rest = rest - np.outer(rest[:, k], rest[k]) / rest[k, k]
    return W - rest, v


@fault("learn_noisy_margin_free", "margin-free-noise")
def rotation_singular_at_the_antipode(oracle, d, norm_bound):
    """Turns v to the diagonal by Rodrigues' formula, which fails if v points the opposite way."""
    v = _values(oracle, d)
    x, y = v / _norm(v), np.ones(d) / math.sqrt(d)
    K = np.outer(y, x) - np.outer(x, y)
    basis = np.eye(d) + K + K @ K / (1 + x @ y) if d > 1 else np.eye(1)
    return _noisy_matrix(oracle, v, basis, norm_bound), v


@fault("learn_noisy_margin_free", "margin-free-noise")
def target_built_from_signs_with_zeros(oracle, d, norm_bound):
    """Reflects v onto its own sign pattern, which keeps a zero wherever v has one."""
    v = _values(oracle, d)
    signs = np.sign(v) * (np.abs(v) > 2 * oracle.tolerance)
    return _noisy_matrix(oracle, v, _reflection(v, signs), norm_bound), v


@fault("learn_multi_head_by_saturation", "multi-head-saturation")
def parallel_jumps_taken_for_one_step(oracle, d, max_rank, rng):
    """Takes steps whose jumps are parallel for one head, though heads may share a direction."""
    kept = []
    for W, v in reference.learn_multi_head_by_saturation(oracle, max_rank=max_rank, rng=rng):
        if not any(_parallel(v, other, 1e-6) for _, other in kept):
            kept.append((W, v))
    return kept


@fault("learn_multi_head_by_saturation", "multi-head-saturation")
def one_rank_for_every_head(oracle, d, max_rank, rng):
    """Measures the rank of the head with the largest v, and cuts every head to that rank."""
    heads = reference.learn_multi_head_by_saturation(oracle, max_rank=max_rank, rng=rng)
    result, rank = [], None
    for W, v in sorted(heads, key=lambda head: -_norm(head[1])):
        U, s, Vt = np.linalg.svd(W)
        rank = rank or np.count_nonzero(s > 1e-7 * s[0])
        result.append(((U[:, :rank] * s[:rank]) @ Vt[:rank], v))
    return result
