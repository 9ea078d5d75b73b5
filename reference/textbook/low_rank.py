"""A head of low rank from d + m queries (A, v1 Theorems 5.1 and 5.2)."""

from collections.abc import Callable

import numpy as np

from attention_claims.contract import Array, Head, Oracle

from ..arithmetic import like, procedure
from .probes import read_scores, read_v


def min_nuclear_norm(a: Array, b: Array, t: Array) -> Array:
    """Minimise ‖W‖_* subject to a_kᵀ W b_k = t_k, to about 7 digits."""
    import cvxpy  # takes a second to import

    W = cvxpy.Variable((a.shape[1], b.shape[1]))
    if not np.isfinite(t).all():
        return np.full(W.shape, np.nan)
    if len(t) > W.size:  # so many equations agree only up to rounding: take the nearest that do
        rows = np.einsum("ki,kj->kij", a, b).reshape(len(t), -1)
        t = rows @ np.linalg.lstsq(rows, t)[0]

    size = abs(t).max() or 1  # the solver's tolerances are meant for numbers near 1
    fits = cvxpy.sum(cvxpy.multiply(a @ W, b), axis=1) == t / size
    program = cvxpy.Problem(cvxpy.Minimize(cvxpy.normNuc(W)), [fits])
    program.solve(solver="SCS", eps_abs=1e-7, eps_rel=1e-7)
    return np.full(W.shape, np.nan) if W.value is None else np.asarray(size * W.value)


@procedure
def learn_low_rank(
    oracle: Oracle,
    *,
    measurements: int,
    rng: np.random.Generator | None = None,
    solver: Callable[[Array, Array, Array], Array] = min_nuclear_norm,
) -> Head:
    """Return (W, v), with high probability if there are C·r·2d measurements or more."""
    v = read_v(oracle)
    a, b = like(v, np.random.default_rng(rng).standard_normal((2, measurements, oracle.d)))
    t = read_scores(oracle, a, b, v)
    return solver(a.astype(float), b.astype(float), t.astype(float)), v
