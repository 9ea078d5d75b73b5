"""The names that 0.2 exported here. Their home is `attention_claims.layers.recovery`."""

from attention_claims.layers.recovery.served_method import (
    MAX_HEADS,
    Architecture,
    Attention,
    learn_served_layer,
)

__all__ = ["MAX_HEADS", "Architecture", "Attention", "learn_served_layer"]
