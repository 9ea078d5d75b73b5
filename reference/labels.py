"""Recovery from the sign of f alone (A, v2 appendix B; the procedure is our reconstruction)."""

import numpy as np

from attention_claims.contract import Array, Head, NotIdentifiable, Oracle, PrecisionLost, Real
from attention_claims.contract.numbers import positive_number

from .arithmetic import cast, log, rounding_unit, short, sqrt, working_precision
from .probes import in_groups
from .textbook.labels import SCORE_REACH, find_direction, find_scores, search_widths
from .textbook.probes import equal_angle_basis


def learn_from_labels(
    oracle: Oracle,
    *,
    norm_bound: Real,
    margin: Real,
    eps: Real,
    d: int | None = None,
    rng: np.random.Generator | None = None,
) -> Head:
    """Return (Ŵ, v̂), within `eps` of W and of v/‖v‖, from an oracle that answers ±1.

    Assumes ‖W‖_F ≤ norm_bound and every |v_i| ≥ margin·‖v‖. `rng` is not used.

    Raises:
        PrecisionLost: `eps` is too small for the oracle's precision.
        NotIdentifiable: the labels contradict `margin` or `norm_bound`.
    """
    with working_precision(oracle, d) as d:
        mu = cast(oracle, min(1, positive_number(margin, "margin")))
        eps = cast(oracle, min(1, positive_number(eps, "eps")))
        B = cast(oracle, max(eps, positive_number(norm_bound, "norm_bound")))
        _require_digits(oracle, B, mu, eps)
        labels, (ratio_width, score_width) = _labels_only(oracle), search_widths(d, B, eps)

        reach = 1 - log(mu)
        v = find_direction(labels, reach, ratio_width)
        _require_flips(log(abs(v[1:] / v[0])), reach, ratio_width, f"margin = {margin}")

        basis, columns = equal_angle_basis(v), []
        for Q in in_groups(U := basis / sqrt(B)):
            columns.append(find_scores(labels, U, Q, score_width))
            _require_flips(columns[-1], SCORE_REACH, score_width, f"norm_bound = {norm_bound}")
        return -(basis.T @ np.hstack(columns) @ basis) * B, v


def _require_digits(oracle: Oracle, B: Real, mu: Real, eps: Real) -> None:
    """Rounding limits each log|v_i/v_1|, which is up to log(1/μ). W's error is B·d times that."""
    if oracle.tolerance:
        raise PrecisionLost("learn_from_labels needs exact labels, but the oracle has a tolerance")
    least = 4 * rounding_unit(oracle) * (3 - log(mu)) * max(1, B * oracle.d)
    if eps < least:
        raise PrecisionLost(
            f"eps = {short(eps)} is too small: at this precision, margin and norm_bound = "
            f"{short(B)}, the least is {short(least)}"
        )


def _require_flips(found: Array, reach: Real, width: Real, hypothesis: str) -> None:
    """A bisection whose label never flips runs to the end of its range, or nearly, by rounding."""
    if (abs(found) > reach - width / 2 - 1e-9).any():
        raise NotIdentifiable(f"a label never flipped, so the model breaks {hypothesis}")


def _labels_only(oracle: Oracle) -> Oracle:
    def ask(X: Array) -> Array:
        answers: Array = oracle(X)
        if (abs(answers) != 1).any():
            raise ValueError("learn_from_labels needs an oracle that answers +1 or −1")
        return answers

    return Oracle(ask, oracle.d, digits=oracle.digits)
