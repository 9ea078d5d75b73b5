"""The types that cross the contract."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Real: TypeAlias = Any
"""A float or an `mpmath.mpf`, which has no type information."""

Array: TypeAlias = NDArray[Any]
"""An array of float64, or an object array of `mpmath.mpf`."""

Head: TypeAlias = tuple[Array, Array]
"""(W, v), of shapes (d, d) and (d,)."""

Weights: TypeAlias = tuple[Array, Array, Array]
"""A one-layer Transformer's (W, A, w)."""
