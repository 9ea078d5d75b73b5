"""Recognising a wrong result as a familiar mistake."""

from typing import Any

import numpy as np

from attention_claims.contract import Array
from attention_claims.harness.checking.kinds import kind_of
from attention_claims.harness.checking.run import Run
from attention_claims.harness.truth.models import Transformer
from attention_claims.results.records import LOOKS_LIKE_FLOAT32

NEARLY_RIGHT = 0.1
"""Noise, or float32 on an instance that is made for float64, may explain an error this large."""


def diagnose(run: Run) -> str | None:
    """One sentence on what a well-formed but wrong result looks like, if it is recognisable."""
    error, kind = float(run.error), kind_of(run.instance.row)
    with np.errstate(all="ignore"):
        is_narrow = not (run.instance.float32 or run.instance.digits) and _is_float32(run.result)
        # A mistake must explain most of the error.
        mistakes = kind.mistakes(run.instance, run.result, min(error / 30, 1e-2))
        is_blurred = (is_narrow or run.instance.noise) and error < NEARLY_RIGHT
        mistake = None if is_blurred else next(mistakes, None)
    return mistake or (LOOKS_LIKE_FLOAT32 if is_narrow else _digits(run, error))


def _digits(run: Run, error: float) -> str | None:
    instance = run.instance
    if instance.float32 or instance.noise or instance.row.labels:
        return None
    if 1e-9 < error < 1e-5:
        return LOOKS_LIKE_FLOAT32
    if instance.digits and 1e-19 < error <= 1e-9:
        return "the error is about that of float64: a float is in the arbitrary-precision path"
    return None


def _is_float32(result: Any) -> bool:
    """Every number fits float32. Round ones, such as 0 and 1, fit any type and say nothing."""
    numbers = _numbers(result)
    return bool((np.float32(numbers) == numbers).all() and (np.float16(numbers) != numbers).any())


def _numbers(result: Any) -> Array:
    if isinstance(result, Transformer):
        return result.W.ravel()
    if isinstance(result, dict):
        return _numbers(list(result.values()))
    if isinstance(result, list | tuple):
        return np.concatenate([[], *map(_numbers, result)])
    return np.ravel(result)
