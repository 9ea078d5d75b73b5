"""Each head's whole value-output matrix, once the scores are known: 2(d + 1) queries a head.

On either side of a head's step, the output is linear in u. The two gradients differ by the matrix.
"""

from collections.abc import Callable

import numpy as np

from attention_claims.contract import Array
from attention_claims.reference.beyond.saturation import HUGE

CANDIDATES = 50


def read_value_matrices(
    ask: Callable[[Array], Array], d: int, Ws: list[Array], rng: np.random.Generator
) -> list[Array]:
    """`ask` gives the vector outputs for a batch, less the constant."""
    stepping = [W for W in Ws if W.any()]

    def gradient(u: Array, q: Array, step: float) -> Array:
        U = HUGE * np.vstack([u, u + step * np.eye(d)])
        Y = ask(np.stack([U, np.broadcast_to(q, U.shape)], axis=1)) / HUGE  # beside u, q is nothing
        return np.asarray((Y[1:] - Y[0]) / step)

    matrices = []
    for h in range(len(stepping)):
        room, u, q, normal = max(
            (_on_the_step(stepping, h, rng) for _ in range(CANDIDATES)), key=lambda place: place[0]
        )
        on, off = (gradient(u + side * room / 2 * normal, q, room / 4) for side in (1, -1))
        matrices.append(on - off)
    if len(stepping) < len(Ws):  # a head with W = 0 comes last, and has what is left
        matrices.append(ask(HUGE * np.eye(d)[:, None]) / HUGE - sum(matrices))
    return matrices


def _on_the_step(
    Ws: list[Array], h: int, rng: np.random.Generator
) -> tuple[float, Array, Array, Array]:
    """How far the other steps are from a random (u, q) on head h's step, and that step's normal."""
    d = len(Ws[h])
    u, q = rng.standard_normal((2, d))
    u /= np.linalg.norm(u)
    normals = np.array([W @ np.append(q, 1)[: W.shape[1]] for W in Ws])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    u = u - (u @ normals[h]) * normals[h]
    return float(abs(np.delete(normals, h, axis=0) @ u).min(initial=1)), u, q, normals[h]
