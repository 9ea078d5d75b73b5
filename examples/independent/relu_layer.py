"""The ReLU layer of a Transformer whose W are known, from the kinks along a half circle."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arithmetic import exp, max_abs, solve, to_mpf
from .interface import NotConverged, Real

WALKS = 3
STOPS = 12  # gradients fitted on each walk before any bisection
FRESH_INPUTS = 20


class Point(NamedTuple):
    angle: float
    z: np.ndarray
    gradient: np.ndarray  # of the linear piece that holds z


class Unit(NamedTuple):
    direction: np.ndarray
    sign: int


def find_relu_layer(
    query: Callable[[np.ndarray], Real],
    Ws: np.ndarray,
    roundoff: Real,
    rng: np.random.Generator,
    max_units: int,
) -> tuple[np.ndarray, np.ndarray]:
    """A, with the heads' rows stacked, and w."""
    for _ in range(WALKS):
        try:
            units = Walk(query, Ws, roundoff, rng).units(max_units)
        except NotConverged as error:
            failure = error  # most likely two kinks lay close together; another circle avoids it
        else:
            return np.array([u.direction for u in units]).T, np.array([u.sign for u in units])
    raise NotConverged(f"{WALKS} walks failed; in the last, {failure}")


class Walk:
    """One random half circle of inputs. It ends at minus its start, so every unit switches."""

    def __init__(
        self,
        query: Callable[[np.ndarray], Real],
        Ws: np.ndarray,
        roundoff: Real,
        rng: np.random.Generator,
    ) -> None:
        self.query, self.Ws, self.rng = query, Ws, rng
        self.step = roundoff**0.25
        self.start, self.quarter = self._random_input(), self._random_input()
        self.angles = np.linspace(0, np.pi, STOPS + 1)
        size = max(abs(query(self._input_at(angle))) for angle in self.angles)
        self.tolerance = size * roundoff**0.5

    def units(self, max_units: int) -> list[Unit]:
        points = [self._point_at(angle) for angle in self.angles]
        units: list[Unit] = []
        for before, after in pairwise(points):
            for unit in self._kinks(before, after):
                if not any(self._same_kink(unit, seen) for seen in units):
                    units.append(unit)
                if len(units) > max_units:
                    raise NotConverged(f"there were more than {max_units} kinks")

        # A kink does not show which side of it is the flat one. Wrong guesses leave a linear map.
        z, gradient = points[0].z, points[0].gradient
        linear = gradient - sum(u.sign * u.direction for u in units if u.direction @ z > 0)
        if max_abs(linear) > self.tolerance:
            units += [Unit(linear, 1), Unit(-linear, -1)]
        self._verify(units)
        return units

    def _kinks(self, before: Point, after: Point) -> Iterator[Unit]:
        """Bisect between two linear pieces until they meet, or a third one shows up."""
        jump = after.gradient - before.gradient
        if max_abs(jump) <= self.tolerance:
            return
        low, high = before.angle, after.angle
        while high - low > 1e-12:
            middle = (low + high) / 2
            z, answer = self._observe(self._input_at(middle))
            in_before = abs(before.gradient @ z - answer) <= self.tolerance
            in_after = abs(after.gradient @ z - answer) <= self.tolerance
            if in_before and in_after:
                break
            if in_before:
                low = middle
            elif in_after:
                high = middle
            else:
                between = self._point_at(middle)
                yield from self._kinks(before, between)
                yield from self._kinks(between, after)
                return
        # The kink is convex if the new piece lies above the old one's continuation.
        sign = 1 if jump @ after.z > 0 else -1
        yield Unit(sign * jump, sign)

    def _point_at(self, angle: float) -> Point:
        centre = self._input_at(angle)
        z, answer = self._observe(centre)
        for step in (self.step, self.step / 10, self.step / 100):
            offsets = [self._random_input() * step for _ in range(len(z) + 2)]
            # Opposite offsets put a point beyond any kink that is near, which spoils the fit.
            nearby = [self._observe(centre + side * x) for x in offsets for side in (1, -1)]
            moves = np.array([(other_z - z) / step for other_z, _ in nearby])
            changes = np.array([(other_answer - answer) / step for _, other_answer in nearby])
            gradient = solve(moves, changes)
            if max_abs(moves @ gradient - changes) <= self.tolerance:
                return Point(angle, z, gradient)
        raise NotConverged("a point lay too near a kink to fit its gradient")

    def _same_kink(self, one: Unit, other: Unit) -> bool:
        gap = min(max_abs(one.direction - side * other.direction) for side in (1, -1))
        return gap <= 10 * self.tolerance

    def _verify(self, units: list[Unit]) -> None:
        for _ in range(FRESH_INPUTS):
            z, answer = self._observe(self._random_input())
            predicted = sum(unit.sign * max(unit.direction @ z, 0) for unit in units)
            if abs(predicted - answer) > 10 * self.tolerance:
                raise NotConverged("the units mispredicted a fresh input")

    def _observe(self, tokens: np.ndarray) -> tuple[np.ndarray, Real]:
        """The ReLU layer's input and output."""
        mixtures = []
        for W in self.Ws:
            scores = tokens @ (W @ tokens[-1])
            weights = exp(scores - scores.max())
            mixtures.append(weights @ tokens / weights.sum())
        return np.concatenate(mixtures), self.query(tokens)

    def _input_at(self, angle: float) -> np.ndarray:
        return self.start * np.cos(angle) + self.quarter * np.sin(angle)

    def _random_input(self) -> np.ndarray:
        heads, d, _ = self.Ws.shape
        # A lone token is its own mixture. Several heads need more, to move independently.
        tokens = self.rng.standard_normal((1 if heads == 1 else heads + 1, d))
        return to_mpf(tokens) if self.Ws.dtype == object else tokens
