"""An instance in words and numbers, for the report of a failure."""

from dataclasses import fields
from typing import Any

import numpy as np

from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Transformer

SHOWN_NUMBERS = 40
"""A larger array is shown by its shape alone."""


def show(value: Any) -> str:
    """A number or an array on one line."""
    if isinstance(value, Transformer):
        value = value.W, value.A, value.w
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(show, value))}]"
    if value is None or isinstance(value, int):
        return str(value)
    array = np.asarray(value, dtype=np.float64)
    if array.size > SHOWN_NUMBERS:
        return f"<array of shape {array.shape}>"
    if array.ndim == 0:
        return repr(float(array))
    return _nested(array.tolist())


def _nested(items: Any) -> str:
    return f"[{', '.join(map(_nested, items))}]" if isinstance(items, list) else f"{items:.6g}"


def describe(instance: Instance) -> list[str]:
    """The call, then the truth behind it."""
    machine_type = "float32" if instance.float32 else "float64"
    conditions = [instance.label, f"{instance.digits} digits" if instance.digits else machine_type]
    if noise := instance.noise:
        conditions.append(f"{noise.shape} noise of size {float(noise.tolerance):.3g}")
    arguments = ", ".join(f"{name}={show(value)}" for name, value in instance.arguments.items())
    lines = [", ".join(conditions), f"{instance.function}({arguments})"]
    if model := instance.model:
        for part in fields(model):
            values = getattr(model, part.name)
            single = values.ndim > 1 and len(values) == 1
            lines.append(f"true {part.name} = {show(values[0] if single else values)}")
    elif instance.expected is not None:
        lines.append(f"expected {show(instance.expected)}")
    return lines
