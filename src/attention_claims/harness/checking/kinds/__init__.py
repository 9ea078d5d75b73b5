"""The kinds of result. Each is one class, which parses, compares and diagnoses it."""

from collections.abc import Mapping
from typing import Any

from attention_claims.contract import Real
from attention_claims.contract.functions import Function
from attention_claims.contract.numbers import precision
from attention_claims.harness.checking.kinds import direct, heads, parameters, transformer
from attention_claims.harness.checking.kinds.base import Bounds, Kind
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.outcomes import Errored

__all__ = ["Bounds", "Kind", "Malformed", "as_bounds", "errors", "kind_of", "parse"]

KINDS = {
    kind.name: kind
    for kind in (
        direct.Number(),
        direct.ModelOutput(),
        direct.Matrix(),
        heads.OneHead(),
        heads.Heads(),
        parameters.Parameters(),
        transformer.OneHeadTransformer(),
        transformer.MultiHeadTransformer(),
    )
}

GUARD_DIGITS = 10


class Malformed(Errored):
    """The result is not of the promised shape, or is not finite."""


def kind_of(row: Function) -> Kind:
    if row.returns not in KINDS:
        raise ValueError(f"{row.name} must return one of {list(KINDS)}, not {row.returns!r}")
    return KINDS[row.returns]


def parse(instance: Instance, raw: Any) -> Any:
    """The result as arrays in the instance's number type."""
    try:
        with precision(instance.digits and instance.digits + GUARD_DIGITS):
            return kind_of(instance.row).parse(instance, raw)
    except ValueError as error:
        raise Malformed(f"malformed result: {error}") from None


def errors(instance: Instance, result: Any) -> dict[str, Real]:
    """Every measure of a well-formed result's error, by name."""
    with precision(instance.digits and instance.digits + GUARD_DIGITS):
        return kind_of(instance.row).errors(instance, result)


def as_bounds(instance: Instance, within: Real | Bounds) -> Bounds:
    """`within` bounds errors by name. A bare number bounds the main ones of the result's kind."""
    return dict(within) if isinstance(within, Mapping) else kind_of(instance.row).bounds(within)
