"""Comparing on inputs that are chosen to expose faults, and say what they covered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from attention_claims.contract import Array
from attention_claims.layers.callables import FunctionRaised
from attention_claims.layers.inspector.comparison import SHARP, TYPICAL, Call, Comparison
from attention_claims.layers.inspector.expected import ORDINARY, Expected, ExpectedLayer
from attention_claims.layers.inspector.inspected import FIRST_SHAPE, Limit, find_limit, is_half
from attention_claims.layers.inspector.progress import Progress

DEFAULT_LENGTH, MAX_LENGTH = 1000, 32_768

SHORT = (1, 2, 3, 7, 16, 17, 32, 63, 64, 65, 128, 129)
"""One token tests the value path alone, two the scores, and the rest the edges of tiles."""

LONG = (257, 512, 1000, 4096)
"""These get sharp scores, or so many values would average out and hide a fault."""

SIZES = (0.05, 6, 30, 1e3, 1e5, 1e7, 1e11)
"""Other typical sizes of the scores. The largest overcomes a mask filled with −1e9."""

MAX_SCORE = 1e7
"""Far above any trained layer's scores, and low enough for the common fill of −1e9 to hold."""

LARGEST_IN_FLOAT16 = 300
"""Beyond this a correct layer may overflow, since float16 ends at 65,504."""

LONGEST_WINDOW = 1024
"""A window up to this is passed even by default."""


class Probe(NamedTuple):
    length: int
    size: float
    batch: int


def _sizes(max_score: float, types: set[str]) -> set[float]:
    largest = LARGEST_IN_FLOAT16 if "float16" in types else SIZES[-1]
    return {min(size, largest) for size in (*SIZES, max_score)}


def short_plan(longest: int, max_score: float, types: set[str]) -> list[Probe]:
    """For padded and chunked calls, of which each probe makes several."""
    probes = {Probe(n, SHARP, 4 if n <= 300 else 1) for n in (8, 40, 140, longest) if n <= longest}
    large = {Probe(8, size, 4) for size in _sizes(max_score, types) if size >= 30}
    return sorted({*probes, *large, Probe(8, ORDINARY, 1)})


def plan(
    expected: Expected, max_length: int | None, max_score: float, types: set[str]
) -> list[Probe]:
    """The shortest first. No batch equals its length, or exchanged axes would go unseen."""
    layer = expected.variant.layer if isinstance(expected, ExpectedLayer) else None
    window, longest = (layer and layer.window) or 0, max_length or DEFAULT_LENGTH
    if max_length is None and window <= LONGEST_WINDOW:
        longest = max(longest, window + 64)
    sizes = _sizes(max_score, types)
    if layer and not expected.scores_grow and layer.norm_eps:
        # Queries so small that the norm's ε is a hundredth of their mean square.
        mean_square = (layer.q**2).sum(axis=1).mean() * expected.token_scale**2
        sizes.add(min(ORDINARY, ORDINARY * 100 * layer.norm_eps / (mean_square or 1)))

    pairs = {(length, ORDINARY) for length in SHORT}
    pairs |= {(n, SHARP) for n in (*LONG, longest) if n > SHORT[-1]} | {(min(longest, 33), SHARP)}
    pairs |= {(length, size) for length in (1, 6, 33) for size in sizes}
    pairs |= {(129, 30), (129, min(1e3, max(sizes))), (min(longest, 129), ORDINARY)}
    if window:  # with scores of 30 a few tokens have all of the weight, so one too many shows
        pairs |= {(window + 2, ORDINARY), (min(window + 64, longest), 30)}
    probes = {Probe(n, size, 3 if n < 3 else 2 if n < 300 else 1) for n, size in pairs}
    probes |= {Probe(5, ORDINARY, 1), Probe(4, ORDINARY, 9), Probe(4, ORDINARY, 33)}
    return sorted(probe for probe in probes if probe.length <= longest)


@dataclass
class Probing:
    """Runs probes, each in all the `calls` for its batch and length, and keeps the limits met."""

    calls: Callable[[int, int], Sequence[Call]]
    expected: Expected
    rng: np.random.Generator
    progress: Progress
    limit: Limit | None = None
    refused_batches: list[int] = field(default_factory=list)

    def compare(self, X: Array, size: float, which: slice = slice(None)) -> list[Comparison]:
        calls = self.calls(*X.shape[:2])[which]
        comparisons = [call.compare(self.expected, X, size, self.rng) for call in calls]
        comparisons[0].predicted  # noqa: B018  an expected function may refuse X too
        return comparisons

    def run(self, probes: list[Probe]) -> list[Comparison]:
        comparisons, longest = [], FIRST_SHAPE[1]
        for length, size, batch in self.progress.over(probes, "inputs run"):
            if self.limit and length > self.limit.length:
                break
            X = self.expected.tokens(batch, length, size, self.rng)
            try:
                comparisons += self.compare(X, size)
            except FunctionRaised as error:
                if batch > FIRST_SHAPE[0]:
                    self.refused_batches.append(batch)
                    continue
                # A limit holds for every call. If the last call has none, the error is raised.
                last = partial(self.compare, size=ORDINARY, which=slice(-1, None))
                self.limit = find_limit(last, X, longest, error)
                comparisons += self.compare(X[:, : self.limit.length], size)
            longest = max(longest, length)
        return comparisons

    def coverage(self, comparisons: list[Comparison]) -> str:
        """Only the inputs that were evidence count."""
        counted = [one for one in comparisons if one.is_evidence]
        sentences = [f"Compared {len(counted)} inputs in {self.expected.dtype}{_extent(counted)}."]
        if len(counted) < len(comparisons):
            sentences.append(
                f"Another {len(comparisons) - len(counted)} were no evidence, as rounding alone "
                "could change most of their outputs."
            )
        if self.limit:
            sentences.append(str(self.limit))
        if self.refused_batches:
            sentences.append(f"A batch of {self.refused_batches[0]} was refused.")
        if isinstance(self.expected, ExpectedLayer):
            layer, longest = self.expected.variant.layer, max(one.length for one in comparisons)
            if layer.window and layer.window >= longest:
                sentences.append(f"The window of {layer.window} was not reached.")
            if layer.rope and self.expected.dtype == "float16" and longest <= 2049:
                sentences.append("Positions in float16 go wrong only past 2,048: see max_length.")
        return " ".join(sentences)


def _extent(counted: list[Comparison]) -> str:
    if not counted:
        return ""
    lengths, sizes = sorted({one.length for one in counted}), [one.size for one in counted]
    usual = [one for one in counted if one.size == ORDINARY] or counted
    with np.errstate(all="ignore"):
        share = np.nanmedian(np.concatenate([(c.tolerance / c.signal).ravel() for c in usual]))
    reach = counted[0].expected.sized(min(sizes), max(sizes))
    shown = "{:.1%}" if is_half(counted[0].expected.dtype) else "{:.0e}"
    return (
        f": lengths {', '.join(map(str, lengths))}; batches of up to "
        f"{max(len(one.X) for one in counted)}; {reach}. "
        f"At ordinary scores the tolerance was about {shown.format(share)} of each token's output, "
        f"and {shown.format(share * TYPICAL)} for the typical token; it grows with the scores"
    )


def is_enough(comparisons: list[Comparison]) -> bool:
    """A match needs evidence from two thirds of the ordinary inputs, and from the longest."""
    usual = [one for one in comparisons if one.is_ordinary]
    counted = [one.length for one in usual if one.is_evidence]
    return 3 * len(counted) >= 2 * len(usual) and max(counted) == max(c.length for c in usual)
