"""Two papers on learning softmax attention from queries, as checks that you can run."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from attention_claims.contract import NotConverged, NotIdentifiable, Oracle, PrecisionLost
    from attention_claims.harness.failures.saved import load_instance
    from attention_claims.layers.inspector import assert_attention_matches, inspect_attention
    from attention_claims.layers.layer import AttentionLayer
    from attention_claims.layers.recovery import recover
    from attention_claims.layers.recovery.served import recover_layer

__all__ = [
    "AttentionLayer",
    "NotConverged",
    "NotIdentifiable",
    "Oracle",
    "PrecisionLost",
    "assert_attention_matches",
    "inspect_attention",
    "load_instance",
    "recover",
    "recover_layer",
]

# The pytest plugin loads this package in every pytest run, so NumPy must wait until it is needed.
_HOMES = {
    "AttentionLayer": "layers.layer",
    "NotConverged": "contract",
    "NotIdentifiable": "contract",
    "Oracle": "contract",
    "PrecisionLost": "contract",
    "assert_attention_matches": "layers.inspector",
    "inspect_attention": "layers.inspector",
    "load_instance": "harness.failures.saved",
    "recover": "layers.recovery",
    "recover_layer": "layers.recovery.served",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
