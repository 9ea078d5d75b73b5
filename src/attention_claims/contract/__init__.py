"""All that a learner may know: the oracle, the refusals and the types."""

from attention_claims.contract.errors import NotConverged, NotIdentifiable, PrecisionLost
from attention_claims.contract.oracle import Oracle
from attention_claims.contract.types import Array, Head, Real, Weights

__all__ = [
    "Array",
    "Head",
    "NotConverged",
    "NotIdentifiable",
    "Oracle",
    "PrecisionLost",
    "Real",
    "Weights",
]
