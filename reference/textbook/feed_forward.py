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
from .model import pooled

GRID = 24
"""The search for a kink tries this many points at once."""


def learn_feed_forward(
    oracle: Oracle, Ws: list[Array], max_units: int, rng: np.random.Generator | None
) -> tuple[Array, Array]:
    """(A, w) with TF = w·ReLU(Aᵀz).

    In float64 two kinks now and then fall too close to tell apart. So walk three circles there,
    and keep the net with the median number of units.
    """
    rng, circles = np.random.default_rng(rng), 3 if oracle.digits is None else 1
    nets = [walk(oracle, Ws, max_units, rng) for _ in range(circles)]
    return sorted(nets, key=lambda net: len(net[1]))[circles // 2]


def walk(
    oracle: Oracle, Ws: list[Array], max_units: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The net, from one random half circle."""
    # With one head z can be the token itself. H heads need H + 1 tokens to move apart.
    H, d = len(Ws), oracle.d
    X0, X1 = rng.standard_normal((2, 1 if H == 1 else H + 1, d))
    nudges = np.linalg.qr(rng.standard_normal((X0.size, H * d)))[0].T.reshape(-1, *X0.shape)

    def X(t: Real) -> Array:
        points = np.multiply.outer(np.cos(t), X0) + np.multiply.outer(np.sin(t), X1)
        return np.asarray(cast(oracle, points))

    def z(X: Array) -> Array:
        return X[..., 0, :] if H == 1 else np.concatenate([pooled(X, W) for W in Ws], axis=-1)

    # With η one rounding, a gradient is fitted on a patch of width η^⅜, so is good to η^⅝. Numbers
    # within η^½ count as equal. The stride past a kink is η^¼, which keeps the patch clear of it.
    eta = rounding_unit(oracle)
    patch, stride = eta**0.375, max(float(eta**0.25), 1e-7)
    zero = eta**0.5 * abs(oracle(X(np.linspace(0, 2 * math.pi, GRID)))).max()

    def gradient(t: float) -> Array:
        nearby = X(t) + cast(oracle, np.concatenate([[0 * X0], nudges])) * patch
        Z, y = z(nearby), oracle(nearby)
        return solve(Z[1:] - Z[0], (y[1:] - y[0])[:, None])[:, 0]

    def next_kink(g: Array, low: float) -> float | None:
        """The first t after `low` at which TF leaves the linear function g·z."""
        high = math.pi + stride
        while high - low > stride / 8:
            t = np.linspace(low, high, GRID + 1)
            points = X(t[1:])
            left = np.flatnonzero(abs(oracle(points) - z(points) @ g) > zero)
            if not left.size:
                return None
            low, high = t[left[0]], t[left[0] + 1]
        return high

    t, units = 0.0, list[tuple[Array, int]]()
    g = start = gradient(t)
    for _ in range(10 * (max_units + 2)):  # with several heads, a unit may switch several times
        if (kink := next_kink(g, t)) is None:
            break
        t = kink + stride
        before, g = g, gradient(t)
        jump = g - before
        if all(min(norm(jump - known), norm(jump + known)) > zero for known, _ in units):
            units.append((jump, 1 if jump @ z(X(t)) > 0 else -1))

    # What the units leave is linear in z, and L·z = ReLU(L·z) − ReLU(−L·z).
    L = start - sum(jump * sign for jump, sign in units if jump @ z(X(0.0)) > 0)
    columns, signs = zip(*units, (L, 1), (-L, -1), strict=True)
    return np.stack(columns, axis=1), cast(oracle, signs)
