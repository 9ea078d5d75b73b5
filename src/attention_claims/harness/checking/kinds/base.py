"""What every kind of result must know, and the pieces that they share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from attention_claims.contract import Array, Real
from attention_claims.contract.numbers import as_mpf, real_array
from attention_claims.harness.checking.distance import RELATIVE
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Model

Bounds = Mapping[str, Real]
"""The most that each error may be, by name."""


class Kind(ABC):
    name: str
    """As a row of the contract gives it in `returns`."""
    shape: str
    """What to return, as the starter file says it."""

    @abstractmethod
    def parse(self, instance: Instance, raw: Any) -> Any:
        """The result in the instance's number type. Raises `ValueError` if it is malformed."""

    @abstractmethod
    def errors(self, instance: Instance, result: Any) -> dict[str, Real]:
        """Every measure of the result's error, by name."""

    def bounds(self, accuracy: Real) -> Bounds:
        """What it means for a result to have this accuracy."""
        return {RELATIVE: accuracy}

    def model(self, instance: Instance, result: Any) -> Model:
        """The result as a model that can answer queries."""
        raise NotImplementedError(f"a {self.name} answers no queries")

    def mistakes(self, instance: Instance, result: Any, tolerance: float) -> Iterator[str]:
        """The familiar mistakes that explain a wrong result to this tolerance, likeliest first."""
        yield from ()


def parts(raw: Any, what: str, names: Collection[str]) -> list[Any]:
    """A result's parts. Those of a dataclass or a dict go by these names, or else in order."""
    if isinstance(raw, Mapping):
        raw = [raw[name] for name in names] if set(names) <= set(raw) else list(raw.values())
    if len(found := items(raw, what)) != len(names):
        raise ValueError(f"expected {what}, but got a sequence of length {len(found)}")
    return found


def items(raw: Any, what: str) -> list[Any]:
    if not (isinstance(raw, list | tuple) or (isinstance(raw, np.ndarray) and raw.ndim)):
        raise ValueError(f"expected {what}, but got {str(raw)[:60]}")
    return list(raw)


def array_of(instance: Instance, raw: Any, what: str, shape: tuple[int, ...]) -> Array:
    array = real_array(raw, what)
    # mpmath does not tell a 1 × 1 matrix from a vector, nor JSON one empty shape from another.
    if array.shape != shape and not (array.size <= 1 and array.size == np.prod(shape)):
        raise ValueError(f"{what} has shape {array.shape}; expected {shape}")
    array = array.reshape(shape)
    if instance.digits:
        return as_mpf(array)
    if array.dtype != object:
        return array
    with np.errstate(over="ignore"):  # a number that float64 cannot hold is refused as infinite
        return real_array(array.astype(np.float64), what)
