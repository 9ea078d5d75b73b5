"""Several heads, told apart by how each fades as the last token is repeated."""

from collections.abc import Callable

import mpmath as mp
import numpy as np

from .arithmetic import max_abs, solve, to_mpf
from .frames import random_frame
from .interface import Head, Oracle, PrecisionLost, Real
from .rational import Term, count_terms, split_terms

Query = Callable[[np.ndarray], Real]


def learn_multi_head(
    oracle: Oracle, *, d: int, rng: np.random.Generator, norm_bound: float, max_heads: int
) -> list[Head]:
    return find_heads(oracle, oracle.tolerance, d, rng, norm_bound, max_heads, stable=False)


def learn_multi_head_stable(
    oracle: Oracle, *, d: int, rng: np.random.Generator, norm_bound: float, max_heads: int
) -> list[Head]:
    return find_heads(oracle, oracle.tolerance, d, rng, norm_bound, max_heads, stable=True)


def find_heads(
    query: Query,
    noise: Real,
    d: int,
    rng: np.random.Generator,
    norm_bound: float,
    max_heads: int,
    *,
    stable: bool,
) -> list[Head]:
    """The canonical heads, longest v first. `stable` asks for each q·V instead of inferring it."""
    us, qs = _probe_basis(d, rng, norm_bound), _probe_basis(d, rng, norm_bound)
    first_baseline = query(qs[:1])

    # Random probes see every head, so the first one settles their number for all.
    samples = _sample(query, us[0], qs[0], first_baseline, max_heads)
    size = max(max_abs(samples), abs(first_baseline))
    halfway_to_noise = mp.sqrt(size * max(noise, size * mp.eps))
    count = count_terms(samples, halfway_to_noise)
    if count == 0:
        return []

    def decode(u: np.ndarray, q: np.ndarray, baseline: Real) -> list[Term]:
        return split_terms(_sample(query, u, q, baseline, count))

    first_column = [split_terms(samples[: 2 * count])]
    for u in us[1:]:
        bridge = decode(us[0] + u, qs[0], first_baseline)
        first_column.append(_align(first_column[0], decode(u, qs[0], first_baseline), bridge))
    vs = [solve(us, np.array([terms[h].value for terms in first_column])) for h in range(count)]

    def baseline_of(q: np.ndarray) -> Real:
        return query(q[None]) if stable else q @ sum(vs)

    columns = [first_column]
    for q in qs[1:]:
        baseline, bridge_baseline = baseline_of(q), baseline_of(qs[0] + q)
        columns.append(
            [
                _align(known, decode(u, q, baseline), decode(u, qs[0] + q, bridge_baseline))
                for u, known in zip(us, first_column, strict=True)
            ]
        )

    heads = []
    for h, v in enumerate(vs):
        images_of_qs = np.array(
            [solve(us, np.array([terms[h].score for terms in column])) for column in columns]
        )
        heads.append((np.array([solve(qs, row) for row in images_of_qs.T]), v))
    return sorted(heads, key=lambda head: -(head[1] @ head[1]))


def _probe_basis(d: int, rng: np.random.Generator, norm_bound: float) -> np.ndarray:
    """Orthogonal rows that score about 1. Uneven lengths keep sums of scores from coinciding."""
    lengths = rng.uniform(0.8, 1.25, (d, 1)) * np.sqrt(d / norm_bound)
    return to_mpf(lengths * random_frame(d, rng))


def _sample(query: Query, u: np.ndarray, q: np.ndarray, baseline: Real, heads: int) -> np.ndarray:
    answers = [query(np.array([q + u] + [q] * copies)) for copies in range(1, 2 * heads + 1)]
    return to_mpf(answers) - baseline


def _align(known: list[Term], unordered: list[Term], bridge: list[Term]) -> list[Term]:
    """Put terms in the order of `known`: a head's two scores add up to one of the bridge's."""

    def partner(term: Term) -> Term:
        return min(
            unordered,
            key=lambda other: min(abs(term.score + other.score - both.score) for both in bridge),
        )

    ordered = [partner(term) for term in known]
    if len(set(ordered)) < len(ordered):
        raise PrecisionLost("two heads claim the same score")
    return ordered
