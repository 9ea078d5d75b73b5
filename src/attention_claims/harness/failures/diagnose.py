"""Recognising a wrong result as a familiar mistake."""

from typing import Any

import numpy as np

from attention_claims.harness.checking.kinds import kind_of
from attention_claims.harness.checking.kinds.mistakes import PLAINLY_WRONG
from attention_claims.harness.checking.run import Run
from attention_claims.harness.truth.models import Transformer
from attention_claims.results.records import LOOKS_LIKE_FLOAT32


def diagnose(run: Run) -> str | None:
    """One sentence on what a well-formed but wrong result looks like, if it is recognisable."""
    error, kind = float(run.error), kind_of(run.instance.row)
    with np.errstate(all="ignore"):
        # A mistake must explain most of the error.
        mistake = next(kind.mistakes(run.instance, run.result, min(error / 30, 1e-2)), None)
        return mistake or _digits(run, error)


def _digits(run: Run, error: float) -> str | None:
    instance = run.instance
    if instance.float32:
        return None
    if not instance.digits and error < PLAINLY_WRONG and _fits_float32(run.result):
        return LOOKS_LIKE_FLOAT32
    if instance.noise or instance.row.labels:
        return None
    if 1e-9 < error < 1e-5:
        return LOOKS_LIKE_FLOAT32
    if instance.digits and 1e-19 < error <= 1e-9:
        return "the error is about that of float64: a float is in the arbitrary-precision path"
    return None


def _fits_float32(result: Any) -> bool:
    if isinstance(result, Transformer):
        result = result.W
    if isinstance(result, list | tuple):
        return all(map(_fits_float32, result))
    return bool(np.all(np.float32(result) == np.float64(result)))
