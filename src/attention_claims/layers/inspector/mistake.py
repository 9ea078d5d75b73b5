"""An entry in the table of known mistakes. To add one, yield it from a `*_mistakes` module.

One that changes nothing in a given layer, such as a dropped key bias without RoPE, can never
explain a difference, so it does no harm.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from attention_claims.contract import Array
from attention_claims.layers.inspector.variant import Variant


@dataclass(frozen=True, eq=False)
class Mistake:
    """`sentence` and `apply` take the value that was fitted, if there are `guesses` for one.

    Attributes:
        guesses: Numbers or vectors, the likeliest first.
        is_relative: The fit multiplies the value. Otherwise it adds to it.
    """

    code: str
    sentence: Callable[[Any], str]
    apply: Callable[[Variant, Any], Variant]
    guesses: Sequence[Any] = ()
    is_relative: bool = True

    @property
    def is_vector(self) -> bool:
        return bool(self.guesses) and hasattr(self.guesses[0], "__len__")


def changed(code: str, sentence: str, change: Callable[[Variant], Variant]) -> Mistake:
    return Mistake(code, lambda value: sentence, lambda variant, value: change(variant))


def having(code: str, sentence: str, **arguments: Any) -> Mistake:
    """The layer with other arguments."""
    return changed(code, sentence, lambda variant: variant.having(**arguments))


def wrapping(code: str, sentence: str, **wrappers: Any) -> Mistake:
    """The layer with some steps of its forward pass wrapped."""
    return changed(code, sentence, lambda variant: variant.wrapping(**wrappers))


def listed(values: Array) -> str:
    return f"[{', '.join(f'{value:.3g}' for value in values[:8])}{', …' * (len(values) > 8)}]"
