"""Confidence intervals and pass rules for checks of a success rate."""

from scipy.special import bdtrc, betaincinv

FALSE_ALARM = 1e-6
"""The highest chance with which one check may fail a correct implementation."""

UNRELIABLE = 1 / 4
"""The failure rate that every learner's claim must catch."""


def clopper_pearson(successes: int, trials: int, confidence: float = 0.95) -> tuple[float, float]:
    """The exact two-sided interval for a success rate."""
    tail, failures = (1 - confidence) / 2, trials - successes
    low = betaincinv(successes, failures + 1, tail) if successes else 0.0
    high = betaincinv(successes + 1, failures, 1 - tail) if failures else 1.0
    return float(low), float(high)


def chance_of_more(failures: int, trials: int, failure_rate: float) -> float:
    """The chance of seeing more than `failures` failures."""
    return float(bdtrc(failures, trials, failure_rate))


def allowed_failures(trials: int, failure_rate: float) -> int:
    """The fewest failures to allow so that a learner at this rate raises no false alarm."""
    for failures in range(trials):
        if chance_of_more(failures, trials, failure_rate) < FALSE_ALARM:
            return failures
    raise ValueError(f"{trials} trials are too few for any result to fail")


class SequentialTest:
    """Wald's test of a correct learner's failure rate against `UNRELIABLE`.

    By Ville's inequality it fails the first with a chance below `FALSE_ALARM`, and passes the
    second with a chance below `miss`, however long it runs.
    """

    def __init__(self, failure_rate: float, miss: float) -> None:
        self._failure_rate, self._miss = failure_rate, miss
        self._likelihood_ratio = 1.0
        self.trials = self.failures = 0

    def add(self, failed: bool) -> None:
        self.trials += 1
        self.failures += failed
        rate = self._failure_rate
        self._likelihood_ratio *= UNRELIABLE / rate if failed else (1 - UNRELIABLE) / (1 - rate)

    @property
    def is_unreliable(self) -> bool:
        return self._likelihood_ratio >= 1 / FALSE_ALARM

    @property
    def is_decided(self) -> bool:
        return self.is_unreliable or self._likelihood_ratio <= self._miss
