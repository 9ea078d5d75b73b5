"""Telling bad luck from a wrong answer. A retry may forgive the first, and never the second.

Each rule looks at a result that missed its bounds, and says why that cannot be luck, or returns
`None` if it can. Ending with no result at all can always be luck. A learner that is unlucky too
often is caught by a test of its first tries.
"""

from collections.abc import Callable
from dataclasses import replace

from attention_claims.harness.checking import sensing
from attention_claims.harness.checking.distance import RELATIVE, relative_error
from attention_claims.harness.checking.kinds import Bounds
from attention_claims.harness.checking.run import Run
from attention_claims.harness.instances.draw import learner_seed
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.running.program import Program
from attention_claims.results.numbers import figure

TRIES = 8
"""If at most one try in ten is unlucky, 100 cases raise a false alarm below one time in 1e6."""

Luck = Callable[[Run, Bounds], str | None]


def with_probes(run: Run, bounds: Bounds) -> str | None:
    """Ill-conditioned probes spoil the forward error, but never the backward one."""
    if not run.misfit <= bounds[RELATIVE]:
        return f"the result misses the answers to its own queries by {figure(str(run.misfit))}"
    allowed = run.instance.limits.queries
    if run.queries < allowed and with_rounding(run, bounds):  # too few answers are easy to fit
        return f"it is far off, and asked only {run.queries:,} of {allowed:,} queries"
    return None


def with_measurements(run: Run, bounds: Bounds) -> str | None:
    """The convex program may have another solution than W, but that is feasible and no larger."""
    a, b, t = run.instance.arguments.values()
    slack = bounds[RELATIVE] ** 0.5  # an iteration converges slowly on just such an instance
    if not relative_error(sensing.measure(a, b, run.result), t) <= slack:
        return "the result does not have the measured values"
    found, true = map(sensing.nuclear_norm, (run.result, run.instance.expected))
    return None if found <= (1 + slack) * true else "the true W has a smaller nuclear norm"


def with_rounding(run: Run, bounds: Bounds) -> str | None:
    """An ill-conditioned step costs digits, but not half of those that are asked for."""
    if run.meets({name: bound**0.5 for name, bound in bounds.items()}):
        return None
    return "the result lacks over half of the digits that are asked for"


def with_search(run: Run, bounds: Bounds) -> str | None:
    """A learner that verifies its result may give up, but may never be wrong."""
    return "it may refuse, but it returned a result"


def with_decoding(run: Run, bounds: Bounds) -> str | None:
    """When two scores fall close together in float64, any result at all can come out."""
    return None


def beyond_luck(run: Run, bounds: Bounds, luck: Luck) -> str | None:
    """Why this run's miss cannot be bad luck, or `None` if it can or there was no miss."""
    return None if run.failure or run.meets(bounds) else luck(run, bounds)


def reseeded(instance: Instance, tried: int) -> Instance:
    """The instance with another `rng` for this try. Try 0 keeps its own."""
    return replace(instance, seed=learner_seed(instance.seed, tried)) if tried else instance


def deciding_run(
    program: Program, instance: Instance, bounds: Bounds, luck: Luck | None, may_fail: bool = False
) -> Run:
    """The first run that meets the bounds or is beyond luck, else the first that has a result.

    With `may_fail`, a run that has no result decides too.
    """
    unlucky = []
    for tried in range(TRIES):
        run = Run.of(program, reseeded(instance, tried), keep_transcript=luck is not None)
        run.retried = tried > 0
        is_accepted = run.meets(bounds) or (may_fail and run.failure)
        if luck is None or is_accepted or beyond_luck(run, bounds, luck):
            return run
        unlucky.append(run)
    return min(unlucky, key=lambda run: bool(run.failure))
