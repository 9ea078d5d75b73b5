"""Learning a Transformer's feed-forward net by walking across its kinks (our reconstruction).

The idea is that of `textbook.feed_forward`. Here every gradient carries an estimate of its error,
and each step is chosen to fit that error.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise, starmap

import numpy as np

from attention_claims.contract import Array, NotConverged, NotIdentifiable, Oracle, Real

from .arithmetic import cast, norm, solve
from .textbook.model import pooled

SAFETY_FACTOR = 30
"""Two figures agree if they differ by less than this many times their estimated error."""

WIDEST_KINK = 1e-3
"""Two kinks that are closer than the noise lets us look would pass for one."""

RESOLUTION = 1e-11
"""How finely a kink is located. The units come from the gradients, so this limits no accuracy."""


class NotLinear(NotConverged):
    """No patch was linear to within the noise that the walk was told of."""


@dataclass(frozen=True)
class Piece:
    """The linear function that TF is around X(t), and the error in its gradient."""

    t: float
    gradient: Array
    error: Real


@dataclass(frozen=True)
class Unit:
    """The function sign·ReLU(jump·z)."""

    jump: Array
    sign: int
    error: Real


class Walk:
    """One random half circle. `noise` is the relative error of an answer or of z."""

    def __init__(
        self, oracle: Oracle, Ws: list[Array], noise: Real, max_units: int, rng: np.random.Generator
    ) -> None:
        self.oracle, self.Ws, self.noise, self.rng = oracle, Ws, noise, rng
        self.max_units, self.pieces_left = max_units, 20 * (max_units + 2)
        self.steepest: Real = 0  # the longest gradient so far
        # With one head z can be the token itself. H heads need H + 1 tokens to move apart.
        self.ends = self.tokens(2, 1 if len(Ws) == 1 else len(Ws) + 1)

    def tokens(self, *shape: int) -> Array:
        """Gaussian tokens whose scores are of order 1."""
        largest = max(float(norm(W)) for W in self.Ws) if len(self.Ws) > 1 or shape[-1] > 1 else 1
        # Long tokens move faint heads apart. For a lone head they would only magnify W's error.
        scale = 1 / math.sqrt(max(largest, 1e-6 if len(self.Ws) > 1 else 1))
        return np.asarray(self.rng.standard_normal((*shape, self.oracle.d)) * scale)

    def at(self, t: float) -> Array:
        return np.asarray(self.ends[0] * math.cos(t) + self.ends[1] * math.sin(t))

    def z(self, X: Array) -> Array:
        X = cast(self.oracle, X)
        if X.shape[-2] == 1:  # a lone token gets all of each head's attention
            return np.tile(X[..., 0, :], len(self.Ws))
        return np.concatenate([pooled(X, W) for W in self.Ws], axis=-1)

    def net(self, stops: Iterable[float]) -> tuple[Array, Array]:
        """(A, w) with TF = w·ReLU(Aᵀz). Two units beyond the true ones carry a linear remainder."""
        pieces, units = self.pieces(stops), list[Unit]()
        for unit in chain.from_iterable(starmap(self.kinks, pairwise(pieces))):
            if not any(_same(unit, known) for known in units):  # a unit may switch several times
                units.append(unit)
        _require_few_units(len(units), self.max_units)
        z = self.z(self.at(0))
        rest = pieces[0].gradient - sum(u.jump * u.sign for u in units if u.jump @ z > 0)
        A = np.stack([*(unit.jump for unit in units), rest, -rest], axis=1)
        return A, cast(self.oracle, [*(unit.sign for unit in units), 1, -1])

    def pieces(self, stops: Iterable[float]) -> list[Piece]:
        """Those at both ends, and at each stop where TF has left the piece before."""
        pieces = [self.piece(0)]
        for stop in stops:
            if not self.reaches(pieces[-1], stop):
                pieces.append(self.piece(stop))
        return [*pieces, self.piece(math.pi)]

    def kinks(self, left: Piece, right: Piece) -> Iterator[Unit]:
        """The units that switch between two pieces."""
        jump, error = right.gradient - left.gradient, left.error + right.error
        if norm(jump) <= SAFETY_FACTOR * error:
            return

        # If one unit makes the whole jump, the left piece ends where jump·z changes sign.
        t = self.crossing(jump, left.t, right.t)
        # The two pieces agree at that point anyway, so test them where their gap beats the noise.
        away = float(100 * SAFETY_FACTOR * error / norm(jump)) + RESOLUTION
        if away > WIDEST_KINK and self.matters(jump):
            raise NotConverged("a kink is too faint for the precision of the answers")
        low, high = max(left.t, t - away), min(right.t, t + away)
        if self.reaches(left, low) and self.reaches(right, high):
            yield Unit(jump, 1 if jump @ self.z(self.at(right.t)) > 0 else -1, error)
        else:
            between = self.piece(left.t + (right.t - left.t) * self.rng.uniform(0.3, 0.7))
            yield from self.kinks(left, between)
            yield from self.kinks(between, right)

    def matters(self, jump: Array) -> bool:
        """Whether the loss of this unit would cost the net over two thirds of its digits."""
        return bool(norm(jump) > self.steepest * self.noise ** (1 / 3))

    def crossing(self, a: Array, low: float, high: float) -> float:
        """Where a·z changes sign, or else `low`. It takes no query, since z is known."""
        from scipy.optimize import brentq  # slow to import

        @cache
        def side(t: float) -> float:
            return float(direction @ self.z(self.at(t)))

        direction = a / norm(a)
        if side(low) * side(high) >= 0:
            return low
        return float(brentq(side, low, high, xtol=RESOLUTION / 2, disp=False))

    def reaches(self, piece: Piece, t: float) -> bool:
        X = self.at(t)
        miss = abs(self.oracle(X) - piece.gradient @ self.z(X))
        return bool(miss <= SAFETY_FACTOR * piece.error * float(norm(self.ends)))

    def piece(self, t: float) -> Piece:
        """Fit the gradient to Hd nearby queries. Two more tell whether a kink lay among them."""
        self.pieces_left -= 1
        if self.pieces_left < 0:
            raise NotConverged(f"the walk met more kinks than max_units = {self.max_units} allows")
        size = len(self.Ws) * self.oracle.d
        for step in 8.0 ** -np.arange(1, 7):
            X = self.at(t) + step * self.tokens(size + 2, self.ends.shape[1])
            X[-1] = self.at(t)  # or all of them might lie beyond a kink
            Z, (y, mirrored) = self.z(X), np.split(self.oracle([*X, -X[0]]), [-1])
            inverse = solve(Z[:size], cast(self.oracle, np.eye(size)))
            gradient = solve(Z[:size], y[:size, None])[:, 0]
            # Units that cancel in this piece still leave their rounding, hence |TF(−X)|.
            scale = max(norm(gradient) * norm(Z[0]), abs(mirrored[0]))
            answer_error = scale * self.noise + self.oracle.tolerance
            leverage = 1 + abs(Z[size:] @ inverse).sum(axis=1)
            if (
                abs(Z[size:] @ gradient - y[size:]) <= leverage * (SAFETY_FACTOR * answer_error)
            ).all():
                self.steepest = max(self.steepest, norm(gradient))
                return Piece(t, gradient, answer_error * norm(inverse))
        raise NotLinear("the function is not linear in z, even on a small patch")


def _require_few_units(found: int, max_units: int) -> None:
    if found > max_units:
        raise NotIdentifiable(f"there are {found} units, above max_units = {max_units}")


def _same(first: Unit, second: Unit) -> bool:
    gap = min(norm(first.jump - second.jump), norm(first.jump + second.jump))
    return bool(gap <= SAFETY_FACTOR * (first.error + second.error))
