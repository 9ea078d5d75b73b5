"""Recognising a wrong result as a familiar mistake."""

import numpy as np

from attention_claims.harness.checking.kinds import kind_of
from attention_claims.harness.checking.run import Run


def diagnose(run: Run) -> str | None:
    """One sentence on what a well-formed but wrong result looks like, if it is recognisable."""
    error, kind = float(run.error), kind_of(run.instance.row)
    with np.errstate(all="ignore"):
        # A mistake must explain most of the error.
        mistake = next(kind.mistakes(run.instance, run.result, min(error / 30, 1e-2)), None)
    return mistake or _digits(run, error)


def _digits(run: Run, error: float) -> str | None:
    if run.instance.noise or run.instance.row.labels:
        return None
    if 1e-9 < error < 1e-5:
        return "the error is about that of float32: look for a narrow type, or for rounding"
    if run.instance.digits and 1e-19 < error <= 1e-9:
        return "the error is about that of float64: a float is in the arbitrary-precision path"
    return None
