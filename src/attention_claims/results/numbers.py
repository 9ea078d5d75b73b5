"""Reading and showing the numbers in results."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

Stored = bool | int | float | str
"""A JSON number, or a decimal string for one that float64 cannot hold, such as "1e-990"."""


def decimal(value: Stored) -> Decimal:
    return Decimal(value if isinstance(value, int) else str(value))


def figure(value: Stored, digits: int = 3) -> str:
    """A number for people to read."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    number = decimal(value)
    if not number.is_finite() or number == 0 or Decimal("0.001") <= abs(number) < 1000:
        return f"{float(number):.{digits}g}"
    if 1000 <= abs(number) < 100_000 and digits <= 3:
        return f"{float(f'{number:.{digits}g}'):,.0f}"
    mantissa, exponent = f"{number:.{digits - 1}e}".split("e")
    return f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"


def figures(observation: Mapping[str, Any]) -> tuple[str, str]:
    """The value and its bound, with enough digits to tell them apart where that matters."""
    value, bound = observation["value"], observation["bound"]
    close = range(3, 6) if observation["passed"] else range(3, 18)
    digits = next((n for n in close if figure(value, n) != figure(bound, n)), 3)
    return figure(value, digits), figure(bound, digits)


def comparison(observation: Mapping[str, Any]) -> str:
    """One observation in words: "queries 42 == 42", or what was required if it failed."""
    name = observation["name"]
    if "bound" not in observation:
        return f"{name} {figure(observation['value'])}"
    (value, bound), relation = figures(observation), observation["relation"]
    if not observation["passed"]:
        return f"{name} is {value}, but must be {relation} {bound}"
    return name if observation["value"] is True else f"{name} {value} {relation} {bound}"


def strain(observation: Mapping[str, Any]) -> Decimal:
    """Orders observations of one name: the highest came nearest to failing."""
    value, bound = decimal(observation["value"]), decimal(observation["bound"])
    if observation["relation"] == "==":
        return abs(value)
    excess = value / abs(bound) if bound else value
    return -excess if observation["relation"] == ">=" else excess


def cell(value: Stored) -> str:
    """A figure, or a word as it is."""
    is_word = isinstance(value, str) and not re.fullmatch(r"-?\d\.\d+e[-+]\d+", value)
    return str(value) if is_word else figure(value)
