"""All that a claim needs. docs/adding-a-claim.md shows how the pieces fit."""

from attention_claims.contract import NotConverged, NotIdentifiable, Oracle, PrecisionLost
from attention_claims.contract.functions import Function
from attention_claims.contract.numbers import as_mpf
from attention_claims.harness.checking import luck, sensing
from attention_claims.harness.checking.distance import (
    IN_V,
    IN_W,
    RELATIVE,
    head_error,
    relative_error,
    ten_to,
)
from attention_claims.harness.checking.kinds import errors
from attention_claims.harness.checking.rates import clopper_pearson
from attention_claims.harness.checking.symbolic import column, sigmoid, symbols
from attention_claims.harness.checking.terms import Allowance
from attention_claims.harness.claim import Claim, Setting, check
from attention_claims.harness.instances import cases, strategies
from attention_claims.harness.instances.direct import (
    attention_call,
    clipped_logit_call,
    sensing_call,
)
from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.instances.limits import limits_of
from attention_claims.harness.outcomes import NotApplicable, Undecided
from attention_claims.harness.theorems.statement import theorem
from attention_claims.harness.truth import definition
from attention_claims.harness.truth.models import Attention, Model, Transformer
from attention_claims.harness.truth.noise import SHAPES, Channel, Noise
from attention_claims.results.verdicts import Evidence, Origin

__all__ = [
    "IN_V",
    "IN_W",
    "RELATIVE",
    "SHAPES",
    "Allowance",
    "Attention",
    "Channel",
    "Claim",
    "Draw",
    "Evidence",
    "Function",
    "Model",
    "Noise",
    "NotApplicable",
    "NotConverged",
    "NotIdentifiable",
    "Oracle",
    "Origin",
    "PrecisionLost",
    "Setting",
    "Transformer",
    "Undecided",
    "as_mpf",
    "attention_call",
    "cases",
    "check",
    "clipped_logit_call",
    "clopper_pearson",
    "column",
    "definition",
    "errors",
    "head_error",
    "limits_of",
    "luck",
    "relative_error",
    "sensing",
    "sensing_call",
    "sigmoid",
    "strategies",
    "symbols",
    "ten_to",
    "theorem",
]
