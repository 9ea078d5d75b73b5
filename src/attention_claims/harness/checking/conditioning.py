"""How many times harder an instance is than a Gaussian one, for any learner that rounds.

Each measure looks at the true model alone, and is 1 for a typical one. It is generous: it must
cover the papers' own procedures, which take no care over rounding.
"""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from attention_claims.contract import Array
from attention_claims.harness.instances.draw import norms
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Attention, Transformer


def unaffected(instance: Instance) -> float:
    return 1.0


def spread(instance: Instance) -> float:
    """For a model of which we know nothing: how far each parameter's sizes are from 1."""
    parts = instance.model.parameters().values() if instance.model else ()
    sizes = [_nonzero(part) for part in parts]
    return math.prod(max(1, max(s) / 10) * max(1, 0.01 / min(s)) for s in sizes if s)


def scores(instance: Instance) -> float:
    """The rounding of a score becomes a weight's relative error."""
    X, heads = abs(_floats(instance.arguments["X"])), instance.arguments["heads"]
    return max(1.0, *(float((X @ (abs(_floats(W)) @ X[-1])).max()) / 100 for W, _ in heads))


def probes(instance: Instance) -> float:
    """A coordinate probe divides by v_i, and a small W moves the answers only in their last digits.

    Heads in subspaces are probed in the coordinates of their bases.
    """
    model = instance.model
    assert isinstance(model, Attention)
    values = _floats(model.v)
    if "bases" in instance.arguments:
        bases = instance.arguments["bases"]
        values = np.concatenate([v @ P for v, P in zip(model.v, bases, strict=True)])
    sizes = _nonzero(values)
    return max(1.0, 0.015 * max(sizes) / min(sizes)) * _smallness(model.W)


def spectrum(instance: Instance) -> float:
    """A first-order solver stalls on a singular value that is tiny but not 0, so that is hopeless.

    Such a value is below the accuracy that is asked of a solver, so it could show no mistake.
    """
    W = instance.model.parameters()["W"][0] if instance.model else instance.expected
    sizes = np.linalg.svd(_floats(W), compute_uv=False)
    return math.inf if ((sizes > 1e-14 * sizes[0]) & (sizes < 3e-3 * sizes[0])).any() else 1.0


def probes_for_a_solver(instance: Instance) -> float:
    """In float64 the solver's own tolerance leaves the probes six digits to lose."""
    return max(spectrum(instance), probes(instance) * (0.1 if instance.float32 else 1e-6))


@dataclass(frozen=True)
class Separation:
    """How well the canonical heads stand out. Each figure is 1 where they are well apart.

    Attributes:
        closeness: Grows as two W approach each other, or as all are small.
        weakness: Grows as one v becomes small beside the others, or one W becomes small.
    """

    heads: int
    closeness: float
    weakness: float

    @classmethod
    def of(cls, model: Attention) -> Self:
        canonical = model.canonical()
        W, lengths = _floats(canonical.W), np.linalg.norm(_floats(canonical.v), axis=1)
        if not len(W):
            return cls(0, 1.0, 1.0)
        unit = max(1.0, *norms(model.W))
        gap = min((float(np.linalg.norm(a - b)) for a, b in combinations(W, 2)), default=unit)
        total = np.linalg.norm(_floats(model.v), axis=1).mean()
        weakness = max(1.0, 0.1 * float(total / lengths.min())) * _smallness(W / unit)
        return cls(len(W), max(1.0, 0.3 * unit / gap) if gap else math.inf, weakness)

    def digits(self) -> float:
        """Those that a decoding loses. H poles in a cluster cost the gap to the power 2H − 1."""
        if self.closeness > 1e10:  # a plain root finder runs out of steps on so tight a cluster
            return math.inf
        return (2 * self.heads - 1) * math.log10(self.closeness) + math.log10(self.weakness)


def least_angle(rows: Array) -> float:
    """Between any two lines through these rows, as the distance of their unit vectors."""
    lines = [row / np.linalg.norm(row) for row in rows if row.any()]
    return min((_angle(a, b) for a, b in combinations(lines, 2)), default=1.0)


def kinks(instance: Instance) -> float:
    """Units that are weak or nearly parallel, and a weak odd part.

    Where several heads agree, a unit acts by the sum of its parts. If those sums are parallel or
    0, a walk meets their kinks at once.
    """
    model = instance.model
    assert isinstance(model, Transformer)
    if len(A := _floats(model.A)) > 1 and len(model.w) > 1:
        sums = A.sum(axis=0).T
        is_faint = np.linalg.norm(sums, axis=1) < 0.01 * np.linalg.norm(A, axis=(0, 1))
        if is_faint.any() or least_angle(sums) < 1e-3:
            return math.inf
    lines, jumps, odd_parts = _signals(model)
    signals = np.array([*_nonzero(jumps), *odd_parts])
    if signals.max() < 0.01:  # the answers carry the rounding of terms that no query shows
        return math.inf
    # A walk takes differences of nearby answers, which leaves too few digits for a fainter signal.
    if (faintest := float(signals.min())) < 1e-6 or (angle := least_angle(lines)) < 3e-3:
        return math.inf
    if _cancel_nearby(lines[jumps != 0], jumps[jumps != 0]):
        return math.inf
    return max(1.0, 1e-3 / faintest) * max(1.0, 0.04 / angle) * _smallness(model.W)


def _cancel_nearby(lines: Array, jumps: Array) -> bool:
    """Whether a kink and its nearest neighbours add up to 0, so that they show only in a wedge."""
    for cosines in lines @ lines.T:
        nearest = np.argsort(-abs(cosines))[: np.count_nonzero(abs(cosines) > math.cos(0.3))]
        aligned = (np.sign(cosines) * jumps)[:, None] * lines  # all point the way of this kink
        sums = np.cumsum(aligned[nearest], axis=0)
        if np.linalg.norm(sums[1:], axis=1).min(initial=1) < 1e-7:  # a walk takes this for 0
            return True
    return False


def _signals(model: Transformer) -> tuple[Array, Array, Array]:
    """The kinks' normals, their signed sizes, and each ‖A_h·w‖. Sizes are shares of all units'.

    Exactly parallel units are one kink, of size 0 if they cancel.
    """
    A, w = _floats(model.A), _floats(model.w)
    units = A.reshape(-1, len(w)).T
    weights = w * np.linalg.norm(units, axis=1)
    lines: list[Array] = []
    jumps: list[float] = []
    for unit, weight in zip(units[weights != 0], weights[weights != 0], strict=True):
        line = unit / np.linalg.norm(unit)
        angles = [_angle(line, known) for known in lines]
        if min(angles, default=1) == 0:
            jumps[angles.index(0)] += weight
        else:
            lines.append(line)
            jumps.append(weight)
    total = abs(weights).sum() or 1
    return np.array(lines), np.array(jumps) / total, np.linalg.norm(A @ w, axis=1) / total


def _angle(a: Array, b: Array) -> float:
    return float(min(np.linalg.norm(a - b), np.linalg.norm(a + b)))


def _smallness(W: Array) -> float:
    """The error in each W is relative to its norm, unless that is 0."""
    return max(1.0, 0.1 / min(filter(None, norms(W)), default=1))


def _floats(values: object) -> Array:
    return np.asarray(values, dtype=np.float64)


def _nonzero(values: object) -> list[float]:
    return [abs(x) for x in _floats(values).ravel().tolist() if abs(x) > 0]
