"""Heads in known orthogonal subspaces, from Σ (d_h + d_h²) queries (a remark in A, §7)."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from attention_claims.contract import Array, Head, NotIdentifiable, Oracle, Real
from attention_claims.contract.numbers import real_array

from .arithmetic import cast, norm, rounding_unit, short, working_precision
from .scaling import checked_bound, require_tight_bound
from .single_head import read_matrix
from .textbook.probes import in_basis, read_v


def learn_orthogonal_heads(
    oracle: Oracle,
    *,
    bases: Iterable[Any],
    d: int | None = None,
    rng: np.random.Generator | None = None,
    norm_bound: Real | None = None,
) -> list[Head]:
    """Return one head for each basis P_h, a d × d_h matrix with orthonormal columns.

    Assumes that W_h and v_h lie in P_h's span; the count leaves no query to check that.
    `rng` is not used.

    Raises:
        NotIdentifiable: the bases are not orthonormal together, or some v_h = 0.
        PrecisionLost: a score saturates the sigmoid, or `norm_bound` is far too loose.
    """
    with working_precision(oracle, d) as d:
        bound, bases = checked_bound(norm_bound), _checked_bases(oracle, bases)

        # A token inside one subspace has the value 0 for every other head, which silences them.
        parts = [in_basis(oracle, P) for P in bases]
        values = [read_v(part) for part in parts]
        noise = _require_values(oracle, bases, values)
        heads = [
            (P @ read_matrix(part, v, bound) @ P.T, P @ v)
            for P, part, v in zip(bases, parts, values, strict=True)
        ]
        require_tight_bound(bound, max(norm(W) for W, _ in heads), noise, gain=4 * d)
        return heads


def _require_values(oracle: Oracle, bases: list[Array], values: list[Array]) -> Real:
    """Return the answers' relative error, if every head stands clear of the others' rounding.

    A head's rounding reaches those subspaces that share a coordinate with its own.
    """
    loudness = sum(abs(P) @ abs(v) for P, v in zip(bases, values, strict=True))
    eta, errors = rounding_unit(oracle), []
    for h, (P, v) in enumerate(zip(bases, values, strict=True)):
        size, others = abs(v).max(), (loudness @ abs(P)).max()
        if size <= others * eta**0.5 + oracle.tolerance:
            raise NotIdentifiable(f"v = 0 in the subspace of bases[{h}], so its W is hidden")
        errors.append((others * eta + oracle.tolerance) / size)
    return max(errors)


def _checked_bases(oracle: Oracle, given: Iterable[Any]) -> list[Array]:
    bases = [cast(oracle, real_array(P, "a basis")) for P in given]
    if not bases or any(np.ndim(P) != 2 or len(P) != oracle.d or P.size == 0 for P in bases):
        shapes = [np.shape(P) for P in bases]
        raise ValueError(f"bases must be a list of ({oracle.d}, d_h) matrices, not {shapes}")
    together = np.hstack(bases)
    overlap = abs(together.T @ together - np.eye(together.shape[1])).max()
    if overlap > 1000 * rounding_unit(oracle):  # allows for a QR factorisation's rounding
        raise NotIdentifiable(
            "the bases are not orthonormal and orthogonal to each other, at the oracle's "
            f"precision: an inner product is off by {short(overlap)}"
        )
    return bases
