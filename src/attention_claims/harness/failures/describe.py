"""An instance in words and numbers, for the report of a failure."""

from collections.abc import Mapping
from typing import Any

import mpmath
import numpy as np

from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Attention, Model, Transformer
from attention_claims.harness.truth.noise import Noise

SHOWN_NUMBERS = 40
"""A larger array is shown by its shape alone."""

TRUE_DIGITS = 14
"""Enough to show a near tie, and few enough to hide the rounding of a simple number."""


def show(value: Any, digits: int = 6) -> str:
    """A number or an array on one line."""
    if isinstance(value, Model):
        value = list(value.parts().values())
    if isinstance(value, Mapping):
        return ", ".join(f"{name}={show(part, digits)}" for name, part in value.items())
    if isinstance(value, list | tuple):
        return f"[{', '.join(show(item, digits) for item in value)}]"
    if not isinstance(value, np.ndarray | float | mpmath.mpf):
        return str(value)
    array = np.asarray(value, dtype=np.float64)
    if array.size > SHOWN_NUMBERS:
        return f"<array of shape {array.shape}>"
    return repr(float(array)) if array.ndim == 0 else _nested(array.tolist(), digits)


def _nested(items: Any, digits: int) -> str:
    if isinstance(items, list):
        return f"[{', '.join(_nested(item, digits) for item in items)}]"
    return f"{items:.{digits}g}"


def describe(instance: Instance) -> list[str]:
    """The call, then the truth behind it."""
    machine_type = "float32" if instance.float32 else "float64"
    conditions = [instance.label, f"{instance.digits} digits" if instance.digits else machine_type]
    if type(noise := instance.noise) is Noise:
        conditions.append(f"{noise.shape} noise of size {float(noise.tolerance):.3g}")
    elif noise:
        conditions.append(f"answers through {noise!r}")
    lines = [", ".join(conditions), f"{instance.function}({show(instance.arguments, TRUE_DIGITS)})"]
    if model := instance.model:
        for name, part in model.parts().items():
            is_stack = isinstance(model, Attention | Transformer) and np.ndim(part) > 1
            part = part[0] if is_stack and len(part) == 1 else part
            forms = [show(part, TRUE_DIGITS)]
            # The factor that fills the digits may hide a 1.
            if isinstance(part, np.ndarray | mpmath.mpf) and np.asarray(part).dtype == object:
                forms.append(f"{show(part * 1.001, TRUE_DIGITS)} × 1000/1001")
            lines.append(f"true {name} = {min(forms, key=len)}")
    elif instance.expected is not None:
        lines.append(f"expected {show(instance.expected)}")
    return lines
