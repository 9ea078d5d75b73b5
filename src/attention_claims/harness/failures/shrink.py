"""Looking for a smaller instance that fails too, without leaving the theorem's hypotheses."""

import time

from attention_claims.harness.checking.judge import best_run
from attention_claims.harness.checking.kinds import Bounds, kind_of
from attention_claims.harness.checking.run import Run
from attention_claims.harness.outcomes import Outcome
from attention_claims.harness.running.program import Program

SECONDS = 1.5


def shrink(program: Program, failed: Run, bounds: Bounds, tries: int) -> Run:
    """The smallest run found that fails in the same way."""
    deadline = time.monotonic() + SECONDS
    smaller = kind_of(failed.instance.row).smaller
    candidates = smaller(failed.instance)
    while time.monotonic() < deadline and (candidate := next(candidates, None)):
        try:
            run = best_run(program, candidate, bounds, tries)
        except Outcome:  # a breach or a dead process is another failure, and a costly one
            break
        if not run.meets(bounds) and type(run.failure) is type(failed.failure):
            failed, candidates = run, smaller(candidate)
    return failed
