"""Whether failures have become more frequent since the baseline, or only fell differently."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from attention_claims.results.numbers import decimal
from attention_claims.results.records import CheckResult, Observation

SIGNIFICANCE = 0.01
"""Unchanged code passes Fisher's test at least 99 times in 100, even if every trial is drawn anew.

One seed gives both runs the same instances and the same `rng`, so in practice few trials differ.
"""

TIPPED_BY_ROUNDING = 1 / 3
"""The share of the same trials that another machine is allowed to turn into failures."""

STEEP_HEADS_OF_RELEASE = {
    "exact-recovery": 10,
    "orthogonal-heads": 6,
    "optimal-low-rank": 6,
    "low-rank-recovery": 2,
    "transformer-recovery": 2,
}
"""Release 0.2 counted "instances with no result" without saying out of how many."""


def fails_more_often(before: Observation, now: Observation) -> bool:
    """Whether the rise is clear. One of the two must have `trials`, which then stands for both."""
    (failed_before, trials_before), (failed, trials) = _tally(before, now), _tally(now, before)
    if failed * trials_before <= failed_before * trials:
        return False
    # A handful of trials can never be significant, but the same trials should end the same way.
    if trials == trials_before and failed - failed_before > max(1, trials * TIPPED_BY_ROUNDING):
        return True
    from scipy.stats import fisher_exact  # slow to import

    table = [[failed, trials - failed], [failed_before, trials_before - failed_before]]
    return bool(fisher_exact(table, alternative="greater").pvalue < SIGNIFICANCE)


def _tally(observation: Observation, other: Observation) -> tuple[int, int]:
    """Its failures and its trials. A count that is held to a lower bound is of successes."""
    count = int(decimal(observation.value))
    trials = max(other.trials or 0, count) if observation.trials is None else observation.trials
    return trials - count if observation.relation == ">=" else count, trials


def with_trials(claim_id: str, check: CheckResult) -> Iterator[Observation]:
    """The check's figures, with `trials` added to the counts that the releases left without."""
    first_tries = next((o for o in check.observations if o.name == "first tries"), None)
    for observation in check.observations:
        if observation.trials is not None:
            yield observation
        elif successes := re.fullmatch(r"successes \(of (\d+)\)", observation.name):
            yield replace(observation, trials=int(successes[1]))
        elif observation.name == "first tries that failed" and first_tries:
            yield replace(observation, trials=int(decimal(first_tries.value)))
        elif observation.name == "instances with no result":
            yield replace(observation, trials=STEEP_HEADS_OF_RELEASE.get(claim_id))
        elif observation is not first_tries:  # that figure is now the `trials` of another
            yield observation
