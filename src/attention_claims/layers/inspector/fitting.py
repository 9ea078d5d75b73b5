"""Whether some mistakes, with the best values for their parameters, reproduce the outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.forward import Recipe
from attention_claims.layers.inspector.mistakes import Mistake
from attention_claims.layers.inspector.tolerance import excess, prediction
from attention_claims.layers.inspector.trials import Trial

SKETCH = 48
"""Output coordinates that the search looks at. The confirmation looks at all of them."""

REFITS = 4


class Sketch:
    """A trial on which a candidate costs little, because each projection is made only once."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self._tokens = trial, trial.X.reshape(-1, trial.X.shape[-1])
        self._picks = np.eye(len(self._tokens)).reshape(*trial.X.shape[:2], -1)
        self._projected: dict[object, tuple[Array, Array]] = {}

    def excess(self, recipe: Recipe) -> float:
        trial = self.trial
        predicted = prediction(self._small(recipe), self._picks, trial.dtype, trial.X.shape[-1])
        return float(excess(trial.observed[..., :SKETCH], *predicted).max())

    def misfit(self, recipe: Recipe) -> Array:
        """Relative to the expected output. Tokens that have no finite prediction count as 0."""
        gap = self._small(recipe)(self._picks) - self.trial.observed[..., :SKETCH]
        gap = np.where(np.isfinite(gap), gap, 0).ravel()
        return np.asarray(gap / (np.linalg.norm(self.trial.predicted) or 1))

    def _small(self, recipe: Recipe) -> Recipe:
        """The same layer, for tokens that are given by their number."""
        q, k, v = map(self._project, (recipe.q, recipe.k, recipe.v))
        o_bias = None if recipe.o_bias is None else recipe.o_bias[:SKETCH]
        return replace(recipe, q=q, k=k, v=v, o=recipe.o[:SKETCH], o_bias=o_bias)

    def _project(self, M: Array) -> Array:
        key = M.ctypes.data, M.strides  # M is kept too, so that its address is not used again
        if key not in self._projected:
            self._projected[key] = M, M @ self._tokens.T
        return self._projected[key][1]


@dataclass(frozen=True)
class Candidate:
    """The expected layer with some mistakes, and a value for each."""

    layer: Recipe
    mistakes: tuple[Mistake, ...]
    values: tuple[float, ...]

    @property
    def recipe(self) -> Recipe:
        recipe = self.layer
        for mistake, value in zip(self.mistakes, self.values, strict=True):
            recipe = mistake.apply(recipe, value)
        return recipe

    def with_value(self, k: int, value: float) -> "Candidate":
        return replace(self, values=(*self.values[:k], float(value), *self.values[k + 1 :]))


def fit(layer: Recipe, mistakes: tuple[Mistake, ...], sketches: list[Sketch]) -> Candidate | None:
    """Walk through the trials. When one fails, fit the parameters to it, and start again."""
    candidate = Candidate(layer, mistakes, tuple((*m.guesses, 0)[0] for m in mistakes))
    free, fitted_to = [k for k, m in enumerate(mistakes) if m.guesses], list[Sketch]()
    for _ in range(REFITS + 1):
        recipe = candidate.recipe
        failing = next((s for s in (*fitted_to, *sketches) if not s.excess(recipe) <= 1), None)
        if failing is None:
            return None if _is_padded(candidate, sketches) else candidate
        # No parameter acts on a lone token.
        if not free or failing in fitted_to or failing.trial.length == 1:
            return None
        fitted_to.append(failing)
        for _ in free:  # one value's best guess may show only once the other is nearly right
            candidate = _best_values(candidate, free, fitted_to)
    return None


def _is_padded(candidate: Candidate, sketches: list[Sketch]) -> bool:
    """Whether one mistake of a pair does the whole job, so that naming the other would be false."""
    singles = zip(candidate.mistakes, candidate.values, strict=True)
    recipes = [mistake.apply(candidate.layer, value) for mistake, value in singles]
    return len(recipes) > 1 and any(all(s.excess(one) <= 1 for s in sketches) for one in recipes)


def _best_values(candidate: Candidate, free: list[int], sketches: Sequence[Sketch]) -> Candidate:
    def misfit(one: Candidate) -> Array:
        recipe = one.recipe
        return np.concatenate([sketch.misfit(recipe) for sketch in sketches])

    def loss(one: Candidate) -> float:
        return float(np.linalg.norm(misfit(one)))

    def passes(one: Candidate) -> bool:
        return all(sketch.excess(one.recipe) <= 1 for sketch in sketches)

    for k in free:
        guesses = (candidate.values[k], *candidate.mistakes[k].guesses)
        candidate = min((candidate.with_value(k, guess) for guess in guesses), key=loss)
    if passes(candidate):
        return candidate

    # Gauss–Newton on the logarithms of the values, for as long as it helps.
    for _ in range(20):
        now = misfit(candidate)
        nudged = (candidate.with_value(k, candidate.values[k] * (1 + 1e-6)) for k in free)
        slopes = np.stack([(misfit(one) - now) / 1e-6 for one in nudged], axis=1)
        moved = candidate
        for k, step in zip(free, np.linalg.lstsq(slopes, -now)[0], strict=True):
            moved = moved.with_value(k, candidate.values[k] * np.exp(np.clip(step, -0.7, 0.7)))
        if not loss(moved) < 0.98 * np.linalg.norm(now):
            break
        candidate = moved

    # People type round numbers, and the exact one reproduces huge scores better than a fit does.
    for k in free:
        if passes(rounded := candidate.with_value(k, float(f"{candidate.values[k]:.3g}"))):
            candidate = rounded
    return candidate
