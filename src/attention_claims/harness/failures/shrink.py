"""Looking for a smaller instance that fails too, without leaving the theorem's hypotheses."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from attention_claims.harness.checking.judge import best_run
from attention_claims.harness.checking.run import Bounds, Run
from attention_claims.harness.instances.direct import attention_call
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.outcomes import Outcome
from attention_claims.harness.running.program import Program
from attention_claims.harness.truth.models import Attention

SECONDS = 1.5

LEAST_WIDTH = {
    "learn_single_head": 1,
    "learn_noisy": 1,
    "learn_from_labels": 1,
    # At d = 1, two W could be left too close to tell apart.
    "learn_multi_head": 2,
    "learn_multi_head_stable": 2,
}
"""The learners whose hypotheses survive the loss of a coordinate."""


def shrink(program: Program, failed: Run, bounds: Bounds, tries: int) -> Run:
    """The smallest run found that fails in the same way."""
    deadline = time.monotonic() + SECONDS
    candidates = _smaller(failed.instance)
    while time.monotonic() < deadline and (candidate := next(candidates, None)):
        try:
            run = best_run(program, candidate, bounds, tries)
        except Outcome:  # a breach or a dead process is another failure, and a costly one
            break
        if not run.meets(bounds) and type(run.failure) is type(failed.failure):
            failed, candidates = run, _smaller(candidate)
    return failed


def _smaller(instance: Instance) -> Iterator[Instance]:
    if instance.function == "attention":
        yield from _smaller_calls(instance)
    elif instance.function in LEAST_WIDTH:
        model, given = instance.model, dict(instance.arguments)
        assert isinstance(model, Attention)
        for fewer in _without_a_head(model):
            yield replace(
                instance, model=fewer, arguments=given | {"max_heads": given["max_heads"] - 1}
            )
        for keep in _subsets(model.d, LEAST_WIDTH[instance.function]):
            narrow = _restricted(model, keep)
            if ((narrow.v != 0).any(axis=1) == (model.v != 0).any(axis=1)).all():
                yield replace(instance, model=narrow, arguments=given | {"d": len(keep)})


def _smaller_calls(instance: Instance) -> Iterator[Instance]:
    X, (W, v) = instance.arguments["X"], zip(*instance.arguments["heads"], strict=True)
    model, label, digits = Attention(np.array(W), np.array(v)), instance.label, instance.digits
    for keep in _subsets(len(X), 1):
        yield attention_call(X[keep], model, label, digits)
    for fewer in _without_a_head(model):
        yield attention_call(X, fewer, label, digits)
    for keep in _subsets(model.d, 1):
        yield attention_call(X[:, keep], _restricted(model, keep), label, digits)


def _subsets(size: int, least: int) -> Iterator[list[int]]:
    """The indices without a block of them, for ever shorter blocks."""
    block = size // 2
    while block:
        for start in range(0, size, block) if size - block >= least else ():
            yield [k for k in range(size) if not start <= k < start + block]
        block //= 2


def _without_a_head(model: Attention) -> Iterator[Attention]:
    return (Attention(model.W[keep], model.v[keep]) for keep in _subsets(len(model.W), 1))


def _restricted(model: Attention, keep: list[int]) -> Attention:
    return Attention(model.W[:, keep][:, :, keep], model.v[:, keep])
