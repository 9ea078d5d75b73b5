"""The feed-forward net, by a walk across its kinks. Paper A takes this learner as given.

Once the W_h are known, z = (z_1, …, z_H) can be computed for any X, and TF is piecewise linear
in z. Along X(t) = X₀·cos t + X₁·sin t, from 0 to π, z changes sign, so every unit switches.
Where unit k switches, the gradient in z jumps by ±w_k·a_k.

The walk needs the units to switch one at a time. They do not if A_2 = −A_1 and W_1 − W_2 has
rank 1: every circle then passes through z_1 = z_2, where all units are 0 together.
"""

import math

import numpy as np

from attention_claims.contract import Array, Oracle, Real

from ..arithmetic import cast, norm, rounding_unit, solve
from .labels import bisect
from .model import pooled

STOPS = np.linspace(0, math.pi, 33)
"""Where a walk looks. Jumps may add up to 0, so TF can leave a linear piece and come back."""


def learn_feed_forward(
    oracle: Oracle, Ws: list[Array], max_units: int, rng: np.random.Generator | None
) -> tuple[Array, Array]:
    """(A, w) with TF = w·ReLU(Aᵀz).

    Now and then two kinks fall too close to tell apart. So walk three circles, and keep the net
    with the median number of units.
    """
    rng = np.random.default_rng(rng)
    nets = [walk(oracle, Ws, max_units, rng) for _ in range(3)]
    _, median, _ = sorted(nets, key=lambda net: net[0].size)
    return median


def walk(
    oracle: Oracle, Ws: list[Array], max_units: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The net, from one random half circle."""
    # With one head z can be the token itself. H heads need H + 1 tokens to move apart.
    H, d = len(Ws), oracle.d
    X0, X1 = rng.standard_normal((2, 1 if H == 1 else H + 1, d))
    nudges = np.linalg.qr(rng.standard_normal((X0.size, H * d)))[0].T.reshape(-1, *X0.shape)

    def X(t: Real) -> Array:
        return np.asarray(cast(oracle, X0 * math.cos(t) + X1 * math.sin(t)))

    def z(X: Array) -> Array:
        return np.concatenate([pooled(X, W) for W in Ws], axis=-1)

    # With η one rounding, a gradient is fitted on a patch of width η^⅜, so is good to η^⅝. Numbers
    # within η^½ count as equal. The stride past a kink is η^¼, which keeps the patch clear of it.
    eta = rounding_unit(oracle)
    patch, stride = eta**0.375, max(float(eta**0.25), 1e-7)

    def gradient(t: float) -> Array:
        here = X(t)
        nearby = here + cast(oracle, nudges) * patch
        return solve(z(nearby) - z(here), (oracle(nearby) - oracle(here))[:, None])[:, 0]

    start, end = gradient(0), gradient(math.pi)
    zero = eta**0.5 * norm(np.array([start, end]))

    def has_left(g: Array, t: Real) -> bool:
        """Whether TF differs from the linear function g·z at X(t)."""
        return bool(abs(oracle(X(t)) - g @ z(X(t))) > zero)

    def next_kink(g: Array, t: float, stop: float) -> float:
        """Where TF leaves g·z, between t and the stop."""
        middle, reach = (stop + t) / 2, (stop - t) / 2
        offset = bisect(lambda s: np.where(has_left(g, middle + s), -1, 1), (), reach, stride)
        return middle + float(offset)

    t, g, units = 0.0, start, list[tuple[Array, Real]]()
    for _ in range(30 * max_units):  # with several heads, a unit may switch several times
        stop = next((s for s in STOPS if s > t and has_left(g, s)), None)
        if stop is None:
            break
        t = next_kink(g, t, stop) + stride
        before, g = g, gradient(t)
        jump = g - before
        if all(min(norm(jump - known), norm(jump + known)) > zero for known, _ in units):
            units.append((jump, np.sign(jump @ z(X(t)))))

    # What the units leave is a linear function L·z = ReLU(L·z) − ReLU(−L·z). Each unit is active
    # at exactly one end of the half circle, and L at both.
    L = (start + end - sum(jump * sign for jump, sign in units)) / 2
    columns, signs = zip(*units, (L, 1), (-L, -1), strict=True)
    return np.stack(columns, axis=1), cast(oracle, signs)
