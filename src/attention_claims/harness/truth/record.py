"""The base of the classes that a claim may bring, whose fields are saved with a failure."""

import inspect
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Self


class Record:
    """A subclass that annotates fields is a frozen dataclass, unless it is made one otherwise."""

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        # Only now is it known that no decorator follows, which could not be applied on top.
        is_plain = "__init__" not in vars(cls) and "__dataclass_fields__" not in vars(cls)
        if is_plain and inspect.get_annotations(cls):
            dataclass(cls, frozen=True, eq=False)
        return super().__new__(cls)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"  # a subclass with fields gets the dataclass's

    def parts(self) -> dict[str, Any]:
        """Every field, by name."""
        own: Any = fields(self) if is_dataclass(self) else ()
        return {field.name: getattr(self, field.name) for field in own if field.init}
