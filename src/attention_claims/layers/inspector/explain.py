"""Explaining a difference: by known mistakes, singly or in pairs, or by fitted weights."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from attention_claims.layers.inspector.comparison import Comparison, failures
from attention_claims.layers.inspector.expected import ORDINARY, ExpectedLayer
from attention_claims.layers.inspector.findings import Finding
from attention_claims.layers.inspector.fitting import Candidate, Excerpt, best_guess, fit
from attention_claims.layers.inspector.inspected import narrowest
from attention_claims.layers.inspector.matrices import LEFT, MatrixFits
from attention_claims.layers.inspector.position_mistakes import position_mistakes
from attention_claims.layers.inspector.probes import LONGEST_WINDOW, SHORT, Probe, Probing
from attention_claims.layers.inspector.score_mistakes import score_mistakes
from attention_claims.layers.inspector.weight_mistakes import weight_mistakes

REFITS = 6
LIKELIEST = 6
"""In a pair, the first fit tries only so many of a mistake's guesses."""

REPEATABLE = ("transposed", "matrix", "bias", "mask", "rope")
"""Two mistakes of one kind make sense only where they touch different things."""

OR = " Or, with the same outputs: "


class Explainer:
    """A cause is named only if it reproduces these comparisons, and fresh ones too."""

    def __init__(self, probing: Probing, comparisons: list[Comparison], fits: MatrixFits) -> None:
        self._probing, self._fits, self._expected = probing, fits, (expected := fits.expected)
        failing = failures(comparisons)
        self._failure = failing[0]
        telling = _most_telling(failing)
        # Longer inputs would multiply the cost, unless the fault needs them.
        longest = max(telling.length, LONGEST_WINDOW + 64)
        self._comparisons = sorted(
            (one for one in comparisons if one.length <= longest),
            key=lambda one: (one is not telling, one.length > SHORT[-1], one.passed, one.length),
        )
        self._telling = Excerpt(telling, expected.variant)
        self._lone = Excerpt(_nearest(comparisons, 1), expected.variant)
        self._short = Excerpt(_nearest(comparisons, 7), expected.variant)
        layer = expected.variant.layer
        self._table = [*weight_mistakes(layer), *score_mistakes(layer), *position_mistakes(layer)]

    def by_one_mistake(self) -> list[Finding]:
        known = self._search([Candidate.of(m) for m in self._table if not m.is_vector], "mistakes")
        if known or self._short.comparison.passed:  # A wrong matrix would show on any input.
            return known
        fitted = [mistake for name in "qkvo" for mistake in self._fits.mistakes(name)]
        self._table += fitted
        return self._search([Candidate.of(mistake) for mistake in fitted], "matrices")

    def by_other_weights(self) -> list[Finding]:
        """Weights of no simple form: which matrix differs, and in which heads."""
        if self._short.comparison.passed:
            return []
        X = self._fits.tokens(ORDINARY)[None]
        fresh = self._failure.call.compare(self._expected, X, ORDINARY, self._probing.rng)
        biases = self._fits.that_account_for(fresh, "_bias")
        refits = biases or self._fits.that_account_for(fresh, "", "_bias")
        # A fit keeps the rounding of many outputs, so it is held to no more than float32's digits.
        coarse = replace(self._expected, dtype=narrowest(self._expected.dtype, "float32"))
        certain = any(not self._contradiction(replace(coarse, variant=v)) for v in refits.values())
        code, what = ("bias", "bias") if biases else ("matrix", "matrix, and perhaps its bias,")
        said = OR.join(f"It acts as if the {name} {what} differs." for name in refits)
        evidence = f"{self._failure.difference()} That accounts for a fresh input, to {LEFT:.0%}."
        found = partial(Finding, evidence=evidence, input=self._failure.X, certain=certain)
        part = " in its scores" if {"q", "k"} & {*refits} else " in its values" * bool(refits)
        heads = [f"Head {h} differs{part}. {said}".strip() for h in self._fits.heads_behind(fresh)]
        return [found("head-differs", one) for one in heads] or [found(code, said)] * bool(said)

    def by_other_values(self) -> list[Finding]:
        """A whole vector, such as the slopes, can mimic a simpler mistake, so this comes later."""
        return self._search([Candidate.of(m) for m in self._table if m.is_vector], "fits")

    def by_two_mistakes(self) -> list[Finding]:
        """There are thousands of pairs, so a fault that needs long inputs is left out."""
        if self._telling.comparison.length > 33:
            return []
        table = [mistake for mistake in self._table if not mistake.is_vector]
        pairs = [
            Candidate.of(a, b)
            for a, b in combinations(table, 2)
            if a.code != b.code or a.code in REPEATABLE
        ]
        return self._search(pairs, "pairs of mistakes")

    @cached_property
    def _fresh(self) -> list[Comparison]:
        """The short inputs again, and one like the first that failed."""
        again = [one for one in self._comparisons if one.length <= 65] + [self._failure]
        return self._probing.run(sorted({Probe(one.length, one.size, len(one.X)) for one in again}))

    def _with(self, candidate: Candidate) -> ExpectedLayer:
        return replace(self._expected, variant=candidate.applied(self._expected.variant))

    def _search(self, candidates: list[Candidate], what: str) -> list[Finding]:
        with np.errstate(all="ignore"):
            tried = map(self._confirmed, self._probing.progress.over(candidates, f"{what} tried"))
            confirmed = [one for one in tried if one and not self._is_half_idle(one)]
        if not confirmed:
            return []
        self._probing.expected = self._with(confirmed[0])  # for whatever is compared later
        return list(_findings(confirmed, self._failure, len(failures(self._fresh))))

    def _confirmed(self, candidate: Candidate) -> Candidate | None:
        """When a comparison contradicts it, its values are fitted to that one too."""
        is_pair, excerpts = len(candidate.mistakes) > 1, [self._telling]
        # No fitted number acts on a lone token, though the sinks do.
        if not (candidate.mistakes[0].is_vector or self._lone.admits(candidate)):
            return None
        if candidate.free:
            if self._short.comparison.passed:
                excerpts.append(self._short)
            candidate = best_guess(candidate, excerpts, LIKELIEST if is_pair else None)
            # Beside a right partner, even a rough value removes some of the difference.
            if is_pair and len(candidate.free) == 1 and not self._telling.is_helped_by(candidate):
                return None
            candidate = fit(candidate, excerpts)
        # Short first: a mistake that needs all scores at once must not meet a long input.
        if not all(one.admits(candidate) for one in (self._short, self._telling, self._lone)):
            return None
        for _ in range(REFITS):
            if (against := self._contradiction(self._with(candidate))) is None:
                return candidate
            if not candidate.free or any(against is one.comparison for one in excerpts):
                return None
            excerpts.append(Excerpt(against, self._expected.variant))
            candidate = fit(best_guess(candidate, excerpts), excerpts)
            if not all(excerpt.admits(candidate) for excerpt in excerpts):
                return None
        return None

    def _contradiction(self, expected: ExpectedLayer) -> Comparison | None:
        def contradicts(comparison: Comparison) -> bool:
            retried = comparison.against(expected, 64)
            # A wrong mask may leave one token nothing to see. If it hid more, anything would fit.
            return bool(np.isnan(retried.signal).sum(axis=1).max() > 1) or not retried.passed

        found = next(filter(contradicts, self._comparisons), None)
        return found or next(filter(contradicts, self._fresh), None)

    def _is_half_idle(self, pair: Candidate) -> bool:
        """Whether one mistake of a pair does the whole job, so that naming the other is false."""
        singles = [Candidate((m,), (v,)) for m, v in zip(pair.mistakes, pair.values, strict=True)]
        return len(singles) > 1 and not all(self._contradiction(self._with(one)) for one in singles)


def _nearest(comparisons: list[Comparison], length: int) -> Comparison:
    return min(comparisons, key=lambda one: (abs(one.length - length), abs(one.size - ORDINARY)))


def _most_telling(failing: list[Comparison]) -> Comparison:
    """A few tokens say little about a value, many cost much, and a narrow failure is half noise."""
    alike = [one for one in failing if one.is_ordinary]
    alike = alike or [one for one in failing if one.size == failing[0].size]
    gross = [one for one in alike if one.is_gross]
    return min(gross or alike, key=lambda one: (one.length < (6 if gross else 33), one.length))


def _findings(confirmed: list[Candidate], failure: Comparison, fresh: int) -> Iterator[Finding]:
    """One finding for each cause. It is certain only if every explanation has its code."""
    causes = [
        [(m.code, m.sentence(value)) for m, value in zip(c.mistakes, c.values, strict=True)]
        for c in confirmed
        # A fitted value can mimic a simpler mistake of its kind, as a fill of 0 does no mask.
        if not any(c.codes == other.codes and len(other.free) < len(c.free) for other in confirmed)
    ]
    alone = len(causes[0]) == 1
    evidence = (
        f"{failure.difference()} With {'this mistake' if alone else 'a pair of mistakes'}, the "
        f"expected layer reproduces the outputs on {fresh} fresh inputs that differ."
    )
    codes = list(dict.fromkeys(code for cause in causes for code, _ in cause))
    for code in codes:
        wordings = dict.fromkeys(" ".join(s for c, s in cause if c == code) for cause in causes)
        always = "" not in wordings
        rivals = f" It cannot be told apart from: {', '.join(c for c in codes if c != code)}."
        message, certain = OR.join(filter(None, wordings)), always and fresh > 0
        yield Finding(code, message, evidence + rivals * (not always), failure.X, certain)
