"""Confidence intervals and pass rules for checks of a success rate."""

from scipy.special import bdtrc, betaincinv

FALSE_ALARM = 1e-6
"""The highest chance with which one check may fail a correct implementation."""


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
