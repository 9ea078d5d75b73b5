"""Whether some mistakes, with the best values for their parameters, reproduce the outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.inspector.comparison import Comparison
from attention_claims.layers.inspector.mistakes import Mistake
from attention_claims.layers.inspector.tolerance import excess, prediction
from attention_claims.layers.inspector.variant import Variant

COORDINATES = 48
"""Output coordinates that the search looks at. The confirmation looks at all of them."""

REFITS = 4


class Excerpt:
    """A comparison on which a candidate costs little, because each projection is made only once."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self._tokens = comparison, comparison.X.reshape(-1, comparison.X.shape[-1])
        self._picks = np.eye(len(self._tokens)).reshape(*comparison.X.shape[:2], -1)
        self._projected: dict[object, tuple[Array, Array]] = {}

    def excess(self, variant: Variant) -> float:
        comparison = self.comparison
        predicted = prediction(
            self._small(variant), self._picks, comparison.dtype, comparison.X.shape[-1]
        )
        return float(excess(comparison.observed[..., :COORDINATES], *predicted).max())

    def misfit(self, variant: Variant) -> Array:
        """Relative to the expected output. Tokens that have no finite prediction count as 0."""
        gap = self._small(variant)(self._picks) - self.comparison.observed[..., :COORDINATES]
        gap = np.where(np.isfinite(gap), gap, 0).ravel()
        return np.asarray(gap / (np.linalg.norm(self.comparison.predicted) or 1))

    def _small(self, variant: Variant) -> Variant:
        """The same layer, for tokens that are given by their number."""
        q, k, v = map(self._project, (variant.q, variant.k, variant.v))
        o_bias = None if variant.o_bias is None else variant.o_bias[:COORDINATES]
        return replace(variant, q=q, k=k, v=v, o=variant.o[:COORDINATES], o_bias=o_bias)

    def _project(self, M: Array) -> Array:
        key = M.ctypes.data, M.strides  # M is kept too, so that its address is not used again
        if key not in self._projected:
            self._projected[key] = M, M @ self._tokens.T
        return self._projected[key][1]


@dataclass(frozen=True)
class Candidate:
    """The expected layer with some mistakes, and a value for each."""

    layer: Variant
    mistakes: tuple[Mistake, ...]
    values: tuple[float, ...]

    @property
    def variant(self) -> Variant:
        variant = self.layer
        for mistake, value in zip(self.mistakes, self.values, strict=True):
            variant = mistake.apply(variant, value)
        return variant

    def with_value(self, k: int, value: float) -> "Candidate":
        return replace(self, values=(*self.values[:k], float(value), *self.values[k + 1 :]))


def fit(layer: Variant, mistakes: tuple[Mistake, ...], excerpts: list[Excerpt]) -> Candidate | None:
    """Walk through the comparisons. When one fails, fit the parameters to it, and start again."""
    candidate = Candidate(layer, mistakes, tuple((*m.guesses, 0)[0] for m in mistakes))
    free, fitted_to = [k for k, m in enumerate(mistakes) if m.guesses], list[Excerpt]()
    for _ in range(REFITS + 1):
        variant = candidate.variant
        failing = next((s for s in (*fitted_to, *excerpts) if not s.excess(variant) <= 1), None)
        if failing is None:
            return None if _is_padded(candidate, excerpts) else candidate
        # No parameter acts on a lone token.
        if not free or failing in fitted_to or failing.comparison.length == 1:
            return None
        fitted_to.append(failing)
        for _ in free:  # one value's best guess may show only once the other is nearly right
            candidate = _best_values(candidate, free, fitted_to)
    return None


def _is_padded(candidate: Candidate, excerpts: list[Excerpt]) -> bool:
    """Whether one mistake of a pair does the whole job, so that naming the other would be false."""
    singles = zip(candidate.mistakes, candidate.values, strict=True)
    variants = [mistake.apply(candidate.layer, value) for mistake, value in singles]
    return len(variants) > 1 and any(all(s.excess(one) <= 1 for s in excerpts) for one in variants)


def _best_values(candidate: Candidate, free: list[int], excerpts: Sequence[Excerpt]) -> Candidate:
    def misfit(one: Candidate) -> Array:
        variant = one.variant
        return np.concatenate([excerpt.misfit(variant) for excerpt in excerpts])

    def loss(one: Candidate) -> float:
        return float(np.linalg.norm(misfit(one)))

    def passes(one: Candidate) -> bool:
        return all(excerpt.excess(one.variant) <= 1 for excerpt in excerpts)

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
