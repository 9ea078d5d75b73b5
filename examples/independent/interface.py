"""The types that the contract describes, and the three ways to decline."""

from typing import Any, Protocol

import numpy as np

Head = tuple[np.ndarray, np.ndarray]
Transformer = tuple[np.ndarray, np.ndarray, np.ndarray]
Real = Any  # a float or an mpmath.mpf


class Oracle(Protocol):
    digits: int | None
    tolerance: Real

    def __call__(self, tokens: np.ndarray, /) -> Any: ...


class NotIdentifiable(Exception):
    """No queries could determine what was asked for."""


class PrecisionLost(Exception):
    """The answers have too few digits to support a result."""


class NotConverged(Exception):
    """A search ended without a result that it could verify."""
