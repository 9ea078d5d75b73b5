"""`given`: a theorem's variables, each chosen inside the hypotheses that the body states."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from attention_claims.contract import Array, Real
from attention_claims.contract.numbers import as_mpf
from attention_claims.harness.checking import distance
from attention_claims.harness.claim import Setting
from attention_claims.harness.instances.draw import Draw, largest_norm
from attention_claims.harness.theorems import patterns
from attention_claims.harness.theorems.arrays import INSIDE, Arrays
from attention_claims.harness.theorems.dice import Dice
from attention_claims.harness.theorems.picks import Option, one_of
from attention_claims.harness.theorems.sources import Stage
from attention_claims.harness.truth.noise import SHAPES, Noise

Choices = dict[str, Any]
"""What was chosen, by name. `Given` replays any such dict, moving each value into its range."""

BELOW_ONE = math.nextafter(1, 0)

FILLING = 1.002
"""At high precision the weights shrink by 1000/1001, to fill the digits. Lower bounds allow it."""


class Unmet(Exception):
    """These choices show nothing: they miss a hypothesis, or the arithmetic cannot resolve them."""


class Given:
    """The variables of a theorem. Its methods' arguments are the theorem's hypotheses.

    Attributes:
        digits: The precision that the harness is trying, or `None` for float64. The body runs at
            it, and arrays with an exact structure, such as a low rank, are then made of `mpf`.
    """

    def __init__(self, stage: Stage, rng: Dice, replay: Mapping[str, Any], tried: int = 0) -> None:
        self.digits = stage.digits
        self.choices: Choices = {}
        self.outside: str | None = None  # why the settings miss a hypothesis, if they do
        self.unmet: str | None = None  # why the choices show nothing, if they do not
        self.sizes: list[str] = []
        self.is_steep = False
        self.tried = tried
        self.stage, self._rng, self._replay = stage, rng, replay
        self._at_settings = stage.source.numbers == "settings"
        self._is_structured = stage.source.is_structured
        self._arrays = Arrays(stage, rng)
        self._unnamed: dict[str, int] = defaultdict(int)
        self.seed, self.learner_seed = self.choose("seed", rng.seeds)

    def setting(self, name: str) -> int | float:
        """A constant of the statement. It is the claim's setting, and is never varied."""
        self._declared(name)
        return self.stage.settings[name]

    def size(self, name: str, least: int = 1, most: int | None = None) -> int:
        """A whole number, which is named after a setting of the claim."""
        setting, rng = self._declared(name), self._rng
        usual = max(least, self.stage.allowance.reach(name, setting)[0])

        def drawn() -> int:
            if self.stage.source.numbers == "small":
                return 2
            if self.stage.source.numbers == "ends":
                return one_of(rng, (least, least + 1, usual))
            # Small sizes are cheap and rich in coincidences, but 1 hides most mistakes.
            if rng.random() < 0.5:
                return round(rng.uniform(least, usual + 0.5))
            return min(usual, one_of(rng, (2, 3)))

        self.sizes.append(name)
        size = int(self._number(name, drawn, least, math.inf if most is None else most))
        is_large = self.stage.source.numbers == "small" and self._replay.get(name, 0) > usual
        self.assume(not is_large or size == self._replay[name], f"{name} cannot be so large")
        return size

    def real(self, name: str, least: float = 0, most: float = math.inf) -> float:
        """A positive number, which is named after a setting and stays in that setting's range."""
        setting, rng = self._declared(name), self._rng
        low, high = self.stage.allowance.ranges.get(name, (setting.low, setting.high))
        low, high = (min(max(end, least), most) for end in (low, high))

        def drawn() -> float:
            if self.stage.source.numbers != "ends" and low > 0 and rng.random() < 0.5:
                return float(f"{low * (high / low) ** rng.random():.2g}")
            return float(one_of(rng, (low, high, setting.default)))

        if self._at_settings or name in self.stage.pinned:
            return self._number(name, drawn, least, most)
        return self._number(name, drawn, low, high)

    def target(self, name: str) -> Real:
        """An accuracy ε in (0, 1) that the learner is asked for. More digits make it smaller."""
        eps = self.real(name, most=BELOW_ONE)
        self._arrays.targets.append(eps * 10.0 ** (16 - self.digits) if self.digits else eps)
        return self._arrays.targets[-1]

    def number(self, least: float = -math.inf, most: float = math.inf, near: float = 0) -> float:
        """Any real number in this range: often an end or the middle, or very close to `near`."""
        rng, decades = self._rng, 38 if self.stage.float32 else 300

        def drawn() -> float:
            if math.isfinite(most - least):
                inside = rng.uniform(least, most)
                marks = least, most, (least + most) / 2, inside
                return one_of(rng, marks) if self._is_structured else inside
            if not self._is_structured:
                return near + rng.gauss()
            power = rng.uniform(*one_of(rng, ((-16, 0), (-8, 0), (-decades, decades))))
            step = one_of(rng, (1, -1)) * one_of(rng, (*[10**power] * 3, math.ulp(near)))
            whole = float(one_of(rng, patterns.SMALL_NUMBERS.tolist()))
            return one_of(rng, (near + step, near + step, step, whole, whole + step, rng.random()))

        return float(self.choose(self._name("number"), drawn, lambda x: min(max(x, least), most)))

    def bound_on(self, size: int, most: float = math.inf) -> int:
        """An upper bound on a size. It is tight at the settings, and otherwise may be loose."""
        spare = self.pick((0, 0, 0, 0, 1, 1, 3) if self._is_structured else (0,))
        return int(min(size + spare, most))

    def pick(self, options: Sequence[Option]) -> Option:
        """One of the options. A failure shrinks towards the first."""
        places = range(len(options))
        place: int = self.choose(
            self._name("pick"), lambda: one_of(self._rng, places), lambda k: min(k, places[-1])
        )
        return options[place]

    def matrix(
        self, d: int, *, norm_at_most: float | None = None, rank_at_most: int | None = None
    ) -> Array:
        """A d×d matrix W that makes scores. Its norm is the Frobenius norm."""
        rank = rank_at_most

        def drawn() -> Array:
            if rank is None:
                return self._arrays.matrix(d, norm_at_most)
            return self._arrays.factors(d, rank, norm_at_most)

        def product(A: Array) -> Array:
            return A if rank is None else A[0] @ A[1].T

        def fitted(A: Array) -> Array:
            A = _resized(A, (d, d) if rank is None else (2, d, rank))
            if norm_at_most is None or (norm := largest_norm(product(A))) <= norm_at_most:
                return A
            factor = INSIDE * norm_at_most / norm
            return A * factor if rank is None else A * [[[factor]], [[1]]]

        A = self.choose(self._name("matrix"), drawn, fitted)
        W = self._kept(product(A), makes_scores=norm_at_most is None)
        # Where the product cancels, its rounding would show as a higher rank.
        self.assume(rank is None or 100 * abs(W).max() >= product(abs(A)).max(), "L·Rᵀ cancels")
        return product(as_mpf(A)) if self.digits and rank else W

    def matrices(self, count: int, d: int) -> Array:
        """A stack of such matrices, one for each head. They may be equal, or nearly so."""
        drawn = partial(self._arrays.matrices, count, d)
        W = self.choose(self._name("matrices"), drawn, lambda W: _resized(W, (count, d, d)))
        return self._kept(W, makes_scores=True)

    def vector(
        self,
        d: int,
        *,
        nonzero: bool = False,
        norm_at_least: float = 0,
        norm_at_most: float = math.inf,
        entries_at_least: float = 0,
    ) -> Array:
        """A vector of length d. `entries_at_least` bounds each |v_i| from below."""
        filling = FILLING if self.digits else 1
        margin, least = entries_at_least * filling, norm_at_least * filling
        shortest = max(least, math.sqrt(d) * margin) * INSIDE
        self.assume(shortest <= norm_at_most, "no vector meets those bounds")

        def fitted(v: Array) -> Array:
            v = _resized(v, (d,))
            if (nonzero or least) and not margin:  # a margin lifts every entry
                self.assume(distance.norm(v) > 0, "v must not be 0")
            return _within(v, margin, least, norm_at_most)

        drawn = partial(self._arrays.vector, d, margin, least, norm_at_most)
        return self._kept(self.choose(self._name("vector"), drawn, fitted))

    def vectors(self, count: int, *shape: int) -> Array:
        """Any `count` vectors of this length or shape, as rows: tokens, values or hidden units."""
        shape = (count, *shape)
        drawn = partial(self._arrays.vectors, shape)
        rows = self.choose(self._name("vectors"), drawn, lambda A: _resized(A, shape))
        return self._kept(rows)

    def subspaces(self, count: int, d: int) -> list[Array]:
        """Orthonormal bases of pairwise orthogonal subspaces. They need not span the space."""
        sizes = [len(share) for share in np.array_split(range(d), count)]
        if self._is_structured and self.pick((False, True)):
            sizes = []
            for left in reversed(range(count)):
                sizes.append(self.pick(range(1, d - sum(sizes) - left + 1)))
        fixed, frame = Dice(self.seed), np.eye(d)
        normals = list(fixed.normals((d, d)))
        if self._is_structured:
            shuffled = frame[fixed.sample(range(d), d)]
            frame = self.pick((frame, frame, shuffled, shuffled * np.sign(normals[0])))
            simple = [patterns.structured(fixed, (d,)) for _ in range(2)]
            normals = self.pick(([], [], simple[:1], simple[:1], simple, normals))
        for normal in filter(np.any, normals):
            normal = as_mpf(normal) if self.digits else normal  # a reflection is exact in any type
            frame = frame - np.outer(frame @ normal, normal * (2 / (normal @ normal)))
        return np.split(as_mpf(frame) if self.digits else frame, np.cumsum(sizes), axis=1)[:-1]

    def noise(self, tau: Real) -> Noise:
        """Noise of size τ, in any of the shapes. A repeated query gets the same noise."""
        multiple = self.stage.dial("noise", 1)
        if multiple > 1:
            self.outside = "the noise is above the theorem's τ"
        # A learner is never told of more than τ, so that it tries, and shows what happens.
        return Noise(self.pick(list(SHAPES)), tau * min(multiple, 1), excess=max(multiple, 1))

    @cached_property
    def draw(self) -> Draw:
        """What the theorem itself leaves to chance. An unlucky try draws it again."""
        return Draw(self.seed, self.tried)

    def assume(self, holds: bool, hypothesis: str = "a hypothesis is not met") -> None:
        """Any other hypothesis. Where it does not hold, the harness chooses again."""
        if not holds:
            raise Unmet(hypothesis)

    def choose(
        self, name: str, drawn: Callable[[], Any], fitted: Callable[[Any], Any] = lambda x: x
    ) -> Any:
        """The step behind every variable: replay a value or draw one, and fit it to its range."""
        self.choices[name] = value = fitted(self._replay[name] if name in self._replay else drawn())
        return value

    def _declared(self, name: str) -> Setting:
        claim = self.stage.claim
        if name not in claim.settings:
            raise ValueError(f"{claim.id} must declare a setting {name!r}, to give its range")
        return claim.settings[name]

    def _name(self, kind: str) -> str:
        self._unnamed[kind] += 1
        return f"{kind} {self._unnamed[kind]}"

    def _number(self, name: str, drawn: Callable[[], float], least: float, most: float) -> float:
        if not (self._at_settings or name in self.stage.pinned):
            self.assume(least <= most, f"no {name} meets the hypotheses")
            chosen: float = self.choose(name, drawn, lambda x: min(max(x, least), most))
            return chosen
        self.choices[name] = value = self.stage.settings[name]
        symbol = self._declared(name).symbol or name
        if value < least:
            self.outside = f"the theorem assumes {symbol} ≥ {least:.4g}"
        elif most == BELOW_ONE < value:
            self.outside = f"the theorem assumes {symbol} < 1"
        elif value * INSIDE > most:
            self.outside = f"the theorem assumes {symbol} ≤ {most:.4g}"
        self.assume(self._at_settings or not self.outside, str(self.outside))
        return value

    def _kept(self, A: Array, makes_scores: bool = False) -> Array:
        self._arrays.earlier.append(A)
        self.is_steep |= makes_scores and largest_norm(A) > self.stage.allowance.norm
        return A.copy()  # the body may change it in place


def _resized(A: Array, shape: tuple[int, ...]) -> Array:
    """Cut short, or padded with zeros."""
    if A.shape == shape:
        return A
    common = tuple(slice(min(sizes)) for sizes in zip(A.shape, shape, strict=True))
    resized = np.zeros(shape)
    resized[common] = A[common]
    return resized


def _within(v: Array, margin: float, least: float, most: float) -> Array:
    """v, moved as little as is simple, so that every |v_i| ≥ margin and least ≤ ‖v‖ ≤ most."""
    if not margin and least <= distance.norm(v) <= most:
        return np.asarray(v + 0.0)
    signs, sizes = np.where(v < 0, -1, 1), np.maximum(abs(v), margin)
    if (norm := math.hypot(*sizes)) * INSIDE > most:
        spare, room = sizes**2 - margin**2, max(0, (most * INSIDE) ** 2 - len(v) * margin**2)
        sizes = np.maximum(np.sqrt(margin**2 + spare * (room / spare.sum())), margin)
    elif norm < least * INSIDE:
        sizes *= least / norm
    return np.asarray(signs * sizes + 0.0)
