"""Calling the user's function, be it NumPy or torch, without changing it."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from attention_claims.contract import Array

UNITS = {"float64": 2.0**-53, "float32": 2.0**-24, "float16": 2.0**-11, "bfloat16": 2.0**-8}
"""The largest relative error of one rounding, in each type."""

_WRONG_FORM = r"ndarray|same dtype|scalar type|dtype.*(double|Double|float64)"

Arguments = Callable[[Any], tuple[Any, ...]]
"""From the tokens, as an array or a tensor, to all that the function is called with."""


class FunctionRaised(ValueError):
    """The user's function raised an exception, which is this one's cause."""


def _torch() -> Any:
    """torch, if the user's code has imported it. We never do so ourselves."""
    return sys.modules.get("torch")


def is_tensor(value: object) -> bool:
    return _torch() is not None and isinstance(value, _torch().Tensor)


def is_module(value: object) -> bool:
    return _torch() is not None and isinstance(value, _torch().nn.Module)


def type_name(dtype: object) -> str:
    """The name that a NumPy type and a torch type share, such as float32."""
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    if name not in UNITS:
        raise ValueError(f"the number type must be one of {', '.join(UNITS)}, not {name}")
    return name


def to_numpy(value: Any) -> Array:
    return np.asarray(value.detach().cpu().double() if is_tensor(value) else value)


def rounded(values: Array, dtype: str) -> Array:
    """The nearest numbers that this type can hold, in float64."""
    if dtype != "bfloat16":  # which NumPy lacks
        return values.astype(dtype).astype(np.float64)
    mantissas, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.round(mantissas * 256) / 256, exponents))


class BlackBox:
    """A function or a torch module, as a function from float64 arrays to float64 arrays.

    Attributes:
        dtype: The narrowest type that it has been seen to take or to return.
        queries: The sequences that it has been given.
    """

    def __init__(self, fn: Any, dtype: object = None, name: str = "fn") -> None:
        if not callable(fn):
            raise TypeError(f"{name} must be a function or a torch module, not {type(fn).__name__}")
        self._fn, self.name, self.queries = fn, name, 0
        self._like = next(fn.parameters(), None) if is_module(fn) else None
        self.dtype = type_name(dtype or "float64")
        # How it may want its input: as a tensor or not, and of which type. The first call decides.
        types = [type_name(self._like.dtype)] if self._like is not None else [self.dtype, *UNITS]
        self._forms = [(True, name) for name in dict.fromkeys(types)] if _torch() else []
        if not (is_module(fn) or str(dtype).startswith("torch.")):
            self._forms.insert(0, (False, self.dtype))

    def __call__(self, X: Array, arguments: Arguments | None = None) -> Array:
        self.queries += len(X)
        output = self._first_that_works(np.ascontiguousarray(X), arguments)  # it may call .view()
        if isinstance(output, tuple):  # (output, weights), as attention modules return
            output = output[0] if output else None
        returned = str(getattr(output, "dtype", "")).removeprefix("torch.")
        self.dtype = max(self.dtype, returned, key=lambda name: UNITS.get(name, 0))
        try:
            array = to_numpy(output)
        except ValueError:  # ragged
            array = np.array(None)
        if array.dtype.kind not in "fiu":
            raise ValueError(
                f"{self.name} must return an array of real numbers, or a tuple that starts with "
                f"one, not {output!r:.60}"
            )
        return array.astype(np.float64, copy=False)

    def _first_that_works(self, X: Array, arguments: Arguments | None) -> Any:
        errors = []
        for is_torch, name in self._forms:
            try:
                with np.errstate(all="ignore"):
                    if is_torch:
                        output = self._with_tensors(X, name, arguments)
                    else:
                        tokens = X.astype("float32" if name == "bfloat16" else name)
                        output = self._fn(*arguments(tokens) if arguments else [tokens])
            except SystemExit as stop:  # which would end our own program, perhaps with status 0
                raise ValueError(
                    f"{self.name} called sys.exit({stop.code!r}) on an input of shape {X.shape}"
                ) from stop
            except Exception as error:
                errors.append(error)
            else:
                self._forms, self.dtype = (
                    [(is_torch, name)],
                    max(self.dtype, name, key=UNITS.__getitem__),
                )
                return output
        # Most of these only say that our guess at the form was wrong.
        own = next((e for e in errors if not re.search(_WRONG_FORM, str(e))), errors[0])
        raise FunctionRaised(
            f"{self.name} raised {type(own).__name__} on an input of shape {X.shape}: {own}"
        ) from own

    def _with_tensors(self, X: Array, dtype: str, arguments: Arguments | None) -> Any:
        torch, device = _torch(), getattr(self._like, "device", None)
        tokens = torch.tensor(X, dtype=getattr(torch, dtype), device=device)
        with torch.no_grad(), torch.random.fork_rng(devices=[]), _buffers_kept(self._fn):
            torch.default_generator.manual_seed(self.queries)  # so that dropout shows
            if arguments:
                return self._fn(*arguments(tokens))
            if not isinstance(self._fn, torch.nn.MultiheadAttention):
                return self._fn(tokens)
            if self._fn.batch_first:
                return self._fn(tokens, tokens, tokens)
            tokens = tokens.transpose(0, 1)
            return self._fn(tokens, tokens, tokens)[0].transpose(0, 1)


@contextmanager
def _buffers_kept(module: Any) -> Iterator[None]:
    """In training mode a forward pass may update buffers, such as running statistics."""
    training = is_module(module) and module.training
    saved = [(buffer, buffer.clone()) for buffer in module.buffers()] if training else []
    try:
        yield
    finally:
        for buffer, value in saved:
            buffer.copy_(value)
