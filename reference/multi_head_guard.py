"""What paper B's proof can take for granted, and finite precision cannot.

The guard counts the heads that stand clear of the noise, carries error bounds through the
decodings, and turns whatever does not add up into a refusal that names the likely cause.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import mpmath
import numpy as np
from flint import arb

from attention_claims.contract import Array, NotIdentifiable, Oracle, PrecisionLost, Real
from attention_claims.contract.precision import ball_precision

from .arithmetic import norm, rounding_unit, to_mpf
from .decoding import Decoding, Inconsistent, decode_in_flint, pivots_above
from .scaling import require_tight_bound

SAFETY_FACTOR = 2
"""The error bounds are of first order, so a comparison allows this multiple of them."""

WORST_ERROR = 1e-3
"""Refuse if a score, or a v_h relative to its size, may be further off than this."""

WORST_ERROR_UNBRIDGED = 1e-10
"""At d = 1 no bridge can expose a head that was lost in the noise, so demand a wide gap."""

CLEAR_OF_NOISE = 1e8
"""With pivots this far above the noise, a misfit cannot be blamed on the precision."""


class Guard:
    """Watches one run. `y` is the answers, a row for each probe, and `base` is their q·V.

    Attributes:
        score_error: A bound on the error in any score of order 1.
    """

    def __init__(self, oracle: Oracle, max_heads: int, bound: float | None) -> None:
        self._oracle, self._max_heads, self._bound = oracle, max_heads, bound
        self._may_be_too_many = False
        self._cancelled: Real = 0
        self._relative_noise = rounding_unit(oracle)  # it stays so if every answer is exactly 0
        self.score_error: Real = 0

    def count_heads(self, y: Array, base: Real) -> int:
        """The highest degree that a probe's g shows."""
        noise = self._noise(y, base)
        if noise:
            self._relative_noise = noise / max(abs(y).max(), noise)
        pivots = [pivots_above(g, noise) for g in y - base]
        self._H = max(map(len, pivots))
        self._may_be_too_many = all(
            len(p) == self._max_heads and p[-1] > CLEAR_OF_NOISE * noise for p in pivots
        )
        # Heads may cancel in y, but each one leaves its own rounding there.
        residues = [one.residues for one in self.decode(y[:2], base, measured=True)]
        self._cancelled = max(sum(abs(to_mpf(c)) for c in row) for row in residues) / 2
        self._first_noise = self._noise(y, base)
        return self._H

    def decode(self, y: Array, base: Real, measured: bool) -> list[Decoding]:
        """Decode each g = y − base. A base that was not measured has the error of V."""
        noise, nothing = self._noise(y, base), np.empty(0, dtype=object)
        if self._H == 0:  # all that may hide in the noise
            return [Decoding(nothing, nothing, nothing, nothing, 1000 * noise)] * len(y)
        offset = noise if measured else 2 * self._V_error
        return [decode_in_flint(g, noise, offset) for g in y[:, : 2 * self._H] - base]

    def require_values_add_up(self, first: list[Decoding], misfit: Real) -> None:
        """`misfit` is q_1·V, as decoded, less the answer to [q_1]."""
        self._V_error = norm(np.array([one.total_error for one in first]))
        if abs(misfit) > SAFETY_FACTOR * (self._V_error + self._first_noise):
            raise Inconsistent("the values do not add up to the one-token answer")
        self._may_be_too_many = False
        all_found = self._oracle.d > 1 or self._max_heads == self._H
        self.require_accuracy(first, WORST_ERROR if all_found else WORST_ERROR_UNBRIDGED)

    def require_accuracy(self, column: list[Decoding], limit: float = WORST_ERROR) -> None:
        score_error = max((x for one in column for x in one.score_errors), default=arb(0))
        sizes = np.array([[abs(c).mid() for c in one.residues] for one in column]).max(axis=0)
        residue_errors = np.array([one.residue_errors for one in column]).max(axis=0)
        if score_error > limit or (residue_errors > limit * sizes).any():
            raise Inconsistent("the decoded heads may be too far off")
        self.score_error = max(self.score_error, self._oracle.d * to_mpf(score_error))

    def require_tight_bound(self, Ws: list[Array]) -> None:
        """A loose bound moves all scores towards 0, where heads merge.

        Telling H heads apart costs its looseness to the power 2H − 1. Seeing one more costs 2H.
        """
        if self._bound is None:
            return
        H, noise, size = self._H, self._relative_noise, max(map(norm, Ws), default=0)
        power = max(1, 2 * H - (self._max_heads == H))
        gain = self.score_error / (self._oracle.d * noise) if H == 1 else 1
        looseness = require_tight_bound(self._bound, size, noise, gain, power)
        self.score_error *= max(1, looseness / 4)  # the scores were that much below 1

    @contextmanager
    def refusals(self) -> Iterator[None]:
        """Turn an inconsistency into the refusal that names its likely cause."""
        try:
            yield
        except Inconsistent as error:
            H, scale = self._max_heads, "W is not to scale and needs a norm_bound"
            if self._bound:
                scale = f"norm_bound = {self._bound:g} is far from the largest ‖W_h‖_F"
            if self._may_be_too_many:
                raise NotIdentifiable(
                    f"{error}: there are more than max_heads = {H} heads, the function is not "
                    f"attention to the precision that its oracle declares, or {scale}"
                ) from None
            have = round(-mpmath.log10(self._oracle.tolerance + rounding_unit(self._oracle)))
            usual = 10 + 8 * H  # a little above what the claim multi-head-recovery measures
            raise PrecisionLost(
                f"{error}: the answers have about {have} digits, and up to {H} heads need about "
                f"{usual if have < usual else 2 * have} (more if they are close, or {scale})"
            ) from None

    def _noise(self, y: Array, base: Real) -> Real:
        # Each head's term falls with m, so the two ends of a row give its size.
        size = max(abs(y[:, [0, -1]]).max(), abs(base), self._cancelled)
        return self._oracle.tolerance + 4 * size * rounding_unit(self._oracle)  # several roundings


def label(known: Decoding, new: Decoding, bridge: Decoding) -> Decoding:
    """As the textbook's `label`, but scores must add within their errors, and in just one way."""
    three = known, new, bridge

    # float64 rules out most of the H³ triples; the full precision judges the rest.
    a, b, c = np.ix_(*(one.scores.astype(float) for one in three))
    rough = SAFETY_FACTOR * sum(np.ix_(*(one.score_errors.astype(float) for one in three)))
    near = abs(a + b - c) <= rough + 1e-14 * (abs(a) + abs(b) + abs(c))
    with ball_precision(mpmath.mp.prec):
        triples = [
            (i, j, k)
            for i, j, k in np.argwhere(near)
            if abs(known.scores[i] + new.scores[j] - bridge.scores[k])
            <= SAFETY_FACTOR
            * (known.score_errors[i] + new.score_errors[j] + bridge.score_errors[k])
        ]

    matches = np.array(triples, dtype=int).reshape(-1, 3)
    if np.sort(matches.T).tolist() != [list(range(len(known.scores)))] * 3:
        raise Inconsistent("the scores do not add across a bridge in exactly one way")
    return new.reordered(matches[:, 1])
