"""A quick look at whether some mistakes reproduce the outputs, and the best values for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.inspector.comparison import Comparison
from attention_claims.layers.inspector.expected import norms
from attention_claims.layers.inspector.mistake import Mistake
from attention_claims.layers.inspector.variant import Variant

COORDINATES, ROWS = 48, 16
"""How much of an output the search looks at. The confirmation looks at more."""

DAMPINGS = (0.003, 0.2, 1.5)
"""Each step tries all of these. They hold back a value that the outputs hardly depend on."""

NUDGE = 1e-6
"""For a slope by differences: far above float64's rounding, and far below any curvature."""


@dataclass(frozen=True)
class Candidate:
    """Some mistakes, and a value for each."""

    mistakes: tuple[Mistake, ...]
    values: tuple[Any, ...]

    @classmethod
    def of(cls, *mistakes: Mistake) -> "Candidate":
        return cls(mistakes, tuple((*mistake.guesses, None)[0] for mistake in mistakes))

    @property
    def free(self) -> list[int]:
        return [k for k, mistake in enumerate(self.mistakes) if mistake.guesses]

    @property
    def codes(self) -> list[str]:
        return sorted(mistake.code for mistake in self.mistakes)

    def applied(self, variant: Variant) -> Variant:
        for mistake, value in zip(self.mistakes, self.values, strict=True):
            variant = mistake.apply(variant, value)
        return variant

    def with_value(self, k: int, value: Any) -> "Candidate":
        return replace(self, values=(*self.values[:k], value, *self.values[k + 1 :]))

    def moved(self, steps: Array) -> "Candidate":
        """`steps` has an entry for each number in the values."""
        moved = self
        for k in self.free:
            value, mistake = self.values[k], self.mistakes[k]
            own, steps = np.split(steps, [np.size(value)])
            own = own.reshape(np.shape(value))
            moved = moved.with_value(k, value * np.exp(own) if mistake.is_relative else value + own)
        return moved


class Excerpt:
    """Part of a comparison, on which a candidate costs little: each projection is made once."""

    def __init__(self, comparison: Comparison, variant: Variant) -> None:
        self.comparison = comparison
        self._rows = comparison.on_few_rows(ROWS).rows
        at = np.searchsorted(comparison.rows, self._rows)
        self._observed = comparison.output[:, self._rows, :COORDINATES]
        usable = ~np.isnan(comparison.excess) & np.isfinite(comparison.errors)
        share = np.sqrt(self._observed.shape[-1] / comparison.X.shape[-1])
        with np.errstate(all="ignore"):
            self._weights = np.where(usable, 1 / (share * comparison.tolerance), 0)[:, at, None]
        self._projected: dict[object, Array] = {}
        self._variant = variant.wrapping(project=self._project)
        self.unexplained = self.misfit(Candidate.of())

    def misfit(self, candidate: Candidate) -> Array:
        """In tolerances of the expected layer. A token with no finite prediction counts as 0."""
        gap = candidate.applied(self._variant)(self.comparison.X, self._rows) - self._observed
        gap *= self._weights
        return np.where(np.isfinite(gap), gap, 0)

    def admits(self, candidate: Candidate) -> bool:
        """Generous, since the candidate's own tolerance may be wider than the expected layer's."""
        try:
            after, before = norms(self.misfit(candidate)), norms(self.unexplained)
        except ValueError:  # Two mistakes can make no layer: smaller heads, and more RoPE pairs.
            return False
        if self.comparison.passed:
            return bool(after.max() <= 4)
        # It must remove the difference. A narrow failure could otherwise pass by luck.
        is_better = np.linalg.norm(after) <= np.linalg.norm(before) / 2
        return bool(
            np.median(after) < 1e4 if is_better else after.max() <= 0.6 * min(before.max(), 2)
        )

    def is_helped_by(self, candidate: Candidate) -> bool:
        return bool(np.linalg.norm(self.misfit(candidate)) < 0.8 * np.linalg.norm(self.unexplained))

    def _project(self, forward: Any, step: Any, X: Array, M: Array, bias: Array | None) -> Any:
        if X is not self.comparison.X:
            return step(X, M[:COORDINATES], None if bias is None else bias[:COORDINATES])
        if (key := (M.ctypes.data, M.strides)) not in self._projected:
            self._projected[key] = step(X, M, None)
        return self._projected[key] if bias is None else self._projected[key] + bias


def _misfit(excerpts: Sequence[Excerpt], candidate: Candidate) -> Array:
    return np.concatenate([excerpt.misfit(candidate).ravel() for excerpt in excerpts])


def _loss(excerpts: Sequence[Excerpt], candidate: Candidate) -> float:
    return float(np.linalg.norm(_misfit(excerpts, candidate)))


def best_guess(
    candidate: Candidate, excerpts: Sequence[Excerpt], count: int | None = None
) -> Candidate:
    """Among its present values, and the first `count` guesses of each mistake."""
    for k in candidate.free * len(candidate.free):  # one's best guess may depend on the other's
        guesses = [g for g in candidate.mistakes[k].guesses[:count] if g is not candidate.values[k]]
        tries = [candidate.with_value(k, guess) for guess in guesses]
        for right in (one for one in excerpts if one.comparison.passed):  # short, so cheap
            tries = list(filter(right.admits, tries))
        candidate = min([candidate, *tries], key=partial(_loss, excerpts))
    return candidate


def fit(candidate: Candidate, excerpts: Sequence[Excerpt]) -> Candidate:
    """Levenberg–Marquardt, for as long as it helps."""
    misfit, loss = partial(_misfit, excerpts), partial(_loss, excerpts)
    axes = np.eye(sum(np.size(candidate.values[k]) for k in candidate.free))
    for _ in range(20):
        now = misfit(candidate)
        slopes = np.stack([misfit(candidate.moved(NUDGE * axis)) - now for axis in axes], axis=1)
        tries = []
        for damping in np.linalg.norm(now) * np.array(DAMPINGS):
            system = np.vstack([slopes / NUDGE, damping * axes]), np.append(-now, 0 * axes[0])
            tries.append(candidate.moved(np.clip(np.linalg.lstsq(*system)[0], -1, 1)))
        moved = min(tries, key=loss)
        if (gain := loss(moved) / (np.linalg.norm(now) or 1)) < 1:
            candidate = moved
        if not 0 < gain < 0.95:
            break

    # People type round numbers, and the exact one reproduces long inputs better than a fit does.
    for k in candidate.free:
        if not candidate.mistakes[k].is_vector:
            typed = candidate.with_value(k, float(f"{candidate.values[k]:.3g}"))
            candidate = typed if loss(typed) <= 1.1 * loss(candidate) else candidate
    return candidate
