"""The generator's source of chance. One seed fixes all that it gives."""

import random
from collections import deque
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from attention_claims.contract import Array
from attention_claims.harness.instances.draw import learner_seed
from attention_claims.harness.running.loading import next_seed

Shape = tuple[int, ...]
Pattern = Callable[["Dice", Shape], Array]


class Dice(random.Random):
    """Arrays come from NumPy, and single numbers from Python, which draws them ten times as fast.

    Attributes:
        chores: Each draws an array ahead of need. They may be done at any time, from the left.
    """

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        arrays = np.random.default_rng(seed)
        self.normals, self.fractions = arrays.standard_normal, arrays.random
        self._chores_seed, self._learner_seed = self.getrandbits(64), learner_seed(seed)
        self.chores: deque[Callable[[], None]] = deque()
        self._spares: dict[tuple[Pattern, Shape], list[Array]] = {}

    def seeds(self) -> tuple[int, int]:
        """For the next instance: one seed for the theorem's own chance, and one for the learner."""
        self._learner_seed = next_seed(self._learner_seed)
        return self.getrandbits(63), self._learner_seed

    def from_stock(self, pattern: Pattern, shape: Shape) -> Array:
        """An array of this pattern. Drawing the next one is left as a chore."""
        restock = partial(self._restock, pattern, shape)
        if (pattern, shape) not in self._spares:
            self._spares[pattern, shape] = []
            self.chores.append(restock)
        self.chores.append(restock)
        while not (spares := self._spares[pattern, shape]):
            self.chores.popleft()()
        return spares.pop(0)

    def _restock(self, pattern: Pattern, shape: Shape) -> None:
        self._spares[pattern, shape].append(pattern(self._apart, shape))

    @cached_property
    def _apart(self) -> "Dice":
        """The chores have dice of their own, so that it changes nothing when they are done."""
        return Dice(self._chores_seed)
