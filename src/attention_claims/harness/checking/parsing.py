"""Checking that a result has the form that the contract asks for."""

from typing import Any

import numpy as np

from attention_claims.contract import Array, Head
from attention_claims.contract.functions import FUNCTIONS
from attention_claims.contract.numbers import as_mpf, precision, real_array
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.outcomes import Errored
from attention_claims.harness.truth.models import Transformer


class Malformed(Errored):
    """The result is not of the promised shape, or is not finite."""


def parse(instance: Instance, raw: Any) -> Any:
    """The result as arrays in the instance's number type."""
    try:
        with precision(instance.digits and instance.digits + 10), np.errstate(over="ignore"):
            return _parse(instance, raw)
    except ValueError as error:
        raise Malformed(f"malformed result: {error}") from None


def _parse(instance: Instance, raw: Any) -> Any:
    returns, arguments = FUNCTIONS[instance.function].returns, instance.arguments
    if returns == "number":
        return _array(instance, raw, "the result", ()).item()
    if returns == "matrix":
        return _array(instance, raw, "W", (arguments["a"].shape[1], arguments["b"].shape[1]))
    if returns == "head":
        return _head(instance, raw)
    if returns == "heads":
        return [_head(instance, head) for head in _items(raw, "a list of heads")]
    W, A, w = _items(raw, "a Transformer (W, A, w)", 3)
    d, units = arguments["d"], len(_items(w, "a vector w"))
    heads = () if returns == "transformer" else (len(_items(W, "a W for each head")),)
    if units > arguments["max_units"] + 2:
        raise ValueError(f"there are {units} units, but max_units + 2 is the most allowed")
    return Transformer(
        _array(instance, W, "W", (*heads, d, d)).reshape(-1, d, d),
        _array(instance, A, "A", (*heads, d, units)).reshape(*heads or (1,), d, units),
        _array(instance, w, "w", (units,)),
    )


def _head(instance: Instance, raw: Any) -> Head:
    d = instance.arguments["d"]
    W, v = _items(raw, "a head (W, v)", 2)
    return _array(instance, W, "W", (d, d)), _array(instance, v, "v", (d,))


def _items(raw: Any, what: str, count: int | None = None) -> list[Any]:
    if not (isinstance(raw, list | tuple) or (isinstance(raw, np.ndarray) and raw.ndim)):
        raise ValueError(f"expected {what}, but got {str(raw)[:60]}")
    if count is not None and len(raw) != count:
        raise ValueError(f"expected {what}, but got a sequence of length {len(raw)}")
    return list(raw)


def _array(instance: Instance, raw: Any, what: str, shape: tuple[int, ...]) -> Array:
    array = real_array(raw, what)
    # mpmath does not tell a 1 × 1 matrix from a vector, nor JSON one empty shape from another.
    if array.shape != shape and not (array.size <= 1 and array.size == np.prod(shape)):
        raise ValueError(f"{what} has shape {array.shape}; expected {shape}")
    array = array.reshape(shape)
    return real_array(array.astype(np.float64), what) if instance.digits is None else as_mpf(array)
