"""Looking for a smaller instance that fails too, without leaving the theorem's hypotheses."""

import time
from dataclasses import replace

from attention_claims.harness.checking.kinds import Bounds, kind_of
from attention_claims.harness.checking.luck import Luck, deciding_run
from attention_claims.harness.checking.run import Run
from attention_claims.harness.outcomes import Outcome
from attention_claims.harness.running.program import Program

SECONDS = 1.5


def shrink(program: Program, failed: Run, bounds: Bounds, luck: Luck | None) -> Run:
    """The smallest run found that fails in the same way."""
    deadline = time.monotonic() + SECONDS
    smaller = kind_of(failed.instance.row).smaller
    candidates = smaller(failed.instance)
    while time.monotonic() < deadline and (candidate := next(candidates, None)):
        try:
            run = deciding_run(
                program, replace(candidate, float32=failed.instance.float32), bounds, luck
            )
        except Outcome:  # a breach or a dead process is another failure, and a costly one
            break
        if not run.meets(bounds) and type(run.failure) is type(failed.failure):
            failed, candidates = run, smaller(candidate)
    return failed
