"""One trial of a study of success rates."""

import math
from dataclasses import dataclass

from attention_claims import reference
from attention_claims.contract.errors import Refusal
from attention_claims.harness.checking.distance import RELATIVE
from attention_claims.harness.checking.kinds import errors
from attention_claims.harness.running.loading import call
from attention_claims.reference.decoding import Inconsistent


@dataclass(frozen=True)
class Attempt:
    ending: str
    error: float
    queries: int


def trial(instance, within, learner=None, oracle=None):
    """It ends "solved", "wrong" or "refused". The default learner is the reference's."""
    learner, oracle = learner or getattr(reference, instance.function), oracle or instance.oracle()
    try:
        result = call(learner, instance.arguments, oracle, None, instance.seed)
    except (Refusal, Inconsistent):
        return Attempt("refused", math.nan, oracle.queries)
    error = float(errors(instance, result)[RELATIVE])
    return Attempt("solved" if error <= within else "wrong", error, oracle.queries)
