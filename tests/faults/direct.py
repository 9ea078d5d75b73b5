"""Wrong versions of the three functions that are called directly."""

import mpmath
import numpy as np

from attention_claims import reference

from . import fault

attention = fault("attention", "two-token-identity")
clipped_logit = fault("clipped_logit", "clipped-logit")
min_nuclear_norm = fault("min_nuclear_norm", "rop-recovery")


def softmax_sum(X, heads, prepare):
    weights = [np.exp(prepare(X @ W @ X[-1])) for W, _ in heads]
    return sum(p @ X @ v / p.sum() for p, (_, v) in zip(weights, heads, strict=True))


@attention
def scaled_scores(X, heads):
    """Divides the scores by √d."""
    return reference.attention(X, [(W / np.sqrt(len(W)), v) for W, v in heads])


@attention
def overflows(X, heads):
    """Does not subtract the highest score."""
    return softmax_sum(X, heads, lambda scores: scores)


@attention
def clamped_scores(X, heads):
    """Avoids overflow by clamping the scores."""
    return softmax_sum(X, heads, lambda scores: scores.clip(-700, 700))


@attention
def short_window(X, heads):
    """Sees only the last 512 tokens."""
    return reference.attention(X[-512:], heads)


@attention
def averaged_heads(X, heads):
    """Averages the heads instead of adding them."""
    return reference.attention(X, heads) / len(heads)


@clipped_logit
def wide_clip(alpha):
    """Clips at σ(±1) instead of σ(±½)."""
    p = np.clip(alpha, 1 / (1 + np.e), 1 / (1 + 1 / np.e))
    return np.log(p / (1 - p))


@clipped_logit
def clips_afterwards(alpha):
    """Clips the logit, so α outside (0, 1) gives NaN."""
    return np.clip(np.log(np.float64(alpha) / (1 - alpha)), -0.5, 0.5)


@fault("clipped_logit", "clipped-logit", precise=True)
def float64_clip_ends(alpha):
    """Declares arbitrary precision, but has the ends of the interval in float64."""
    c = 1 / (1 + np.exp(0.5))
    p = mpmath.mpf(min(max(alpha, c), 1 - c))
    return mpmath.log(p / (1 - p))


@min_nuclear_norm
def least_frobenius(a, b, t):
    """Minimises the Frobenius norm."""
    rows = np.einsum("ki,kj->kij", a, b).reshape(len(t), -1)
    return np.linalg.lstsq(rows, t)[0].reshape(a.shape[1], -1)


@min_nuclear_norm
def truncated_to_rank_2(a, b, t):
    """Keeps two singular values, which breaks the constraints where the solution has more."""
    U, s, Vt = np.linalg.svd(reference.min_nuclear_norm(a, b, t))
    return (U[:, :2] * s[:2]) @ Vt[:2]
