"""Looking for the worst case of a theorem: the largest ratio of observed to promised.

It samples the generator's instances, and climbs from the worst so far with SciPy's Nelder–Mead.
Both only change the choices, so every instance meets the hypotheses.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import minimize

from attention_claims.contract import Array
from attention_claims.harness.checking.run import Run
from attention_claims.harness.outcomes import Outcome
from attention_claims.harness.theorems.checks import PATIENCE
from attention_claims.harness.theorems.dice import Dice
from attention_claims.harness.theorems.given import Choices, Given, Unmet
from attention_claims.harness.theorems.promises import Promise
from attention_claims.harness.theorems.shrink import shrunk
from attention_claims.harness.theorems.sources import CORNERS, STRUCTURED, Stage
from attention_claims.harness.theorems.trial import Attempt, Trials

SAMPLES = 200
"""Instances that are sampled in each round, and the most steps of each climb that follows."""

MAX_VARIABLES = 200
"""A simplex in more dimensions would spend its steps before it moved."""


class _Over(Exception):
    """The time is up, the promise is broken, or no choices show anything."""


@dataclass
class Hunt:
    """One hunt for one theorem.

    Attributes:
        worst: For each inequality, the promise with the largest ratio, and its attempt.
        violation: An attempt that breaks the promise. It ends the hunt.
        unmet: Why the latest choices that showed nothing did so.
    """

    trials: Trials
    stage: Stage
    rng: Dice
    progress: Callable[["Hunt"], None] = lambda hunt: None
    worst: dict[str, tuple[Promise, Attempt]] = field(default_factory=dict)
    violation: Attempt | None = None
    instances: int = 0
    unmet: str | None = None
    _deadline: float = 0
    _tries: int = 0

    @property
    def targets(self) -> list[str]:
        """The inequalities that the theorem states or, if it promises exactness, our allowance."""
        stated = [name for name, (promise, _) in self.worst.items() if not promise.is_rounding]
        return stated or list(self.worst)

    def run(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        with suppress(_Over):
            while True:
                for k in range(SAMPLES):
                    self._try({}, replace(self.stage, source=(STRUCTURED, CORNERS)[k % 2]))
                for name in self.targets:
                    self._climb(name)
        if self.violation and self.violation.choices:
            self.violation = shrunk(self.trials, self.stage, self.violation)

    def _climb(self, name: str) -> None:
        start = self.worst[name][1].choices
        free = {key: np.asarray(x) for key, x in start.items() if np.asarray(x).dtype.kind == "f"}
        ends = np.cumsum([0, *(A.size for A in free.values())])

        def loss(x: Array) -> float:
            steps = zip(free.items(), np.split(x, ends[1:-1]), strict=True)
            moved = {key: _moved(A, step) for (key, A), step in steps}
            promises = self._try(start | moved, self.stage)
            return -max((p.ratio or 0 for p in promises if p.name == name), default=0)

        if 0 < (n := ends[-1]) <= MAX_VARIABLES:
            # Each climb starts with steps of another size, and in other directions.
            steps = 10 ** self.rng.uniform(-3, 0) * np.linalg.qr(self.rng.normals((n, n)))[0]
            simplex = np.vstack([np.zeros(n), steps])
            options = {"initial_simplex": simplex, "maxfev": n + SAMPLES, "adaptive": n > 2}
            minimize(loss, simplex[0], method="Nelder-Mead", options=options | {"xatol": 0})

    def _try(self, choices: Choices, stage: Stage) -> list[Promise]:
        self._tries += 1
        is_hopeless = not self.instances and self._tries > PATIENCE
        if is_hopeless or time.monotonic() > self._deadline:
            raise _Over
        try:
            attempt = self.trials.decide(Given(stage, self.rng, choices))[-1]
        except Unmet as unmet:
            self.unmet = str(unmet)
            return []
        except Outcome as outcome:  # a query past a limit, a time-out or a dead process
            judge = self.trials.judge
            if not (judge and judge.instance) or judge.latest:
                raise
            self.instances += 1
            self.violation = Attempt({}, [], Run(judge.instance, outcome), None, outcome)
            raise _Over from None
        if not (attempt.promises or attempt.failure):
            self.unmet = "the theorem's body promised nothing"
            return []
        self.instances += 1
        for promise in attempt.promises:
            known = self.worst.get(promise.name)
            if promise.ratio is not None and (not known or promise.ratio > (known[0].ratio or 0)):
                self.worst[promise.name] = promise, attempt
        if not attempt.holds:
            self.violation = attempt
            raise _Over
        self.progress(self)
        return attempt.promises


def _moved(A: Array, step: Array) -> Array | float:
    """A number moves by a factor, since bounds span decades. An array moves by its own size."""
    if A.ndim == 0:
        return float(A * np.exp(np.clip(step[0], -30, 30)))
    return np.asarray(A + step.reshape(A.shape) * (abs(A).max() or 1))
