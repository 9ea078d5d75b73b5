"""The judge's own tools for rank-one measurements a_kᵀ W b_k. They favour plainness over speed."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from attention_claims.contract import Array
from attention_claims.harness.outcomes import Undecided


def measure(a: Array, b: Array, W: Array) -> Array:
    """The measurements a_kᵀ W b_k, one for each row of a and b."""
    return np.asarray(((a @ W) * b).sum(axis=1))


def nuclear_norm(W: Array) -> float:
    """The sum of the singular values."""
    return float(np.linalg.norm(W, "nuc"))


def solve_with_cvxpy(a: Array, b: Array, t: Array) -> Array:
    """Program (2) of paper A, as the paper states it."""
    import cvxpy  # slow to import

    W = cvxpy.Variable((a.shape[1], b.shape[1]))
    measured = cvxpy.sum(cvxpy.multiply(a @ W, b), axis=1)
    _solve(cvxpy.Problem(cvxpy.Minimize(cvxpy.normNuc(W)), [measured == t]), 1e-9, rechecked=False)
    return np.asarray(W.value)


def _solve(problem: Any, accuracy: float, *, rechecked: bool) -> None:
    """cvxpy's "optimal_inaccurate" is a solution that missed the accuracy asked for.

    It serves only a caller that rechecks it. Otherwise cvxpy's advice is another solver.
    """
    import cvxpy

    usable = (cvxpy.OPTIMAL, cvxpy.OPTIMAL_INACCURATE) if rechecked else (cvxpy.OPTIMAL,)
    endings = []
    for solver, options in {
        "SCS": {"eps_abs": accuracy, "eps_rel": accuracy},
        "CLARABEL": {},
    }.items():
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the status says the same
                problem.solve(solver=solver, **options)
        except cvxpy.SolverError:
            endings.append(f"{solver} failed")
            continue
        if problem.status in usable:
            return
        endings.append(f"{solver} ended {problem.status}")
    raise Undecided(
        f"cvxpy, which is only our cross-check, gave no answer ({', '.join(endings)}). "
        "This says nothing about the implementation"
    )


def rub_extremes(
    a: Array, b: Array, rank: int, rng: np.random.Generator, starts: int
) -> tuple[float, float]:
    """The least and the greatest mean_k |a_kᵀ M b_k| found over M of this rank and norm 1."""

    def unit(M: Array) -> Array:
        U, s, Vt = np.linalg.svd(M)
        return np.asarray((U[:, :rank] * s[:rank]) @ Vt[:rank] / np.linalg.norm(s[:rank]))

    ratios = []
    for direction in (-1, 1) * starts:
        M = unit(rng.standard_normal((a.shape[1], b.shape[1])))
        for step in np.geomspace(2, 0.05, 60):
            values = measure(a, b, M)
            ratio, gradient = abs(values).mean(), (a.T * np.sign(values)) @ b / len(a)
            ratios.append(ratio)
            M = unit(M + direction * step * (gradient - ratio * M))
    return float(min(ratios)), float(max(ratios))


@dataclass(frozen=True)
class Certificate:
    """Y = Σ λ_k a_k b_kᵀ, examined on and off the tangent space T at W = UΣVᵀ.

    W is the program's only solution if Y equals UVᵀ on T, has spectral norm below 1 off T, and
    the measurements are injective on T.
    """

    on_tangent: float
    """‖P_T(Y) − UVᵀ‖_F."""
    off_tangent: float
    """‖P_T⊥(Y)‖₂, plus the most that it can grow when Y is corrected to fit T exactly."""
    injectivity: float
    """The least singular value of the measurements on T, relative to the largest overall."""


def dual_certificate(a: Array, b: Array, W: Array, rank: int) -> Certificate:
    """cvxpy proposes λ. Everything returned is recomputed from λ, without trusting the solver."""
    import cvxpy

    d, (U, _, Vt) = len(W), np.linalg.svd(W)
    # In the bases U and V, T is the first `rank` rows and columns, and UVᵀ is the identity there.
    rows = np.einsum("ki,kj->kij", a @ U, b @ Vt.T)
    off = np.zeros((d, d), dtype=bool)
    off[rank:, rank:] = True
    on_T, off_T, target = rows[:, ~off], rows[:, off], np.eye(d)[~off]

    variable = cvxpy.Variable(len(a))
    block = cvxpy.reshape(off_T.T @ variable, (d - rank, d - rank), order="C")
    fits = [on_T.T @ variable == target]
    _solve(cvxpy.Problem(cvxpy.Minimize(cvxpy.sigma_max(block)), fits), 1e-4, rechecked=True)
    weights = variable.value + np.linalg.lstsq(on_T.T, target - variable.value @ on_T)[0]

    misfit = np.linalg.norm(weights @ on_T - target)
    injectivity = np.linalg.svd(on_T)[1][-1] / np.linalg.norm(rows.reshape(len(a), -1), 2)
    spectral = np.linalg.norm((weights @ off_T).reshape(d - rank, -1), 2)
    return Certificate(float(misfit), float(spectral + misfit / injectivity), float(injectivity))
