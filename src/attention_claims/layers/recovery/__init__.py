"""The weights of a black-box attention layer, from its answers alone."""

from attention_claims.layers.recovery.by_saturation import DEFAULT_BUDGET, Recovery, recover

__all__ = ["DEFAULT_BUDGET", "Recovery", "recover"]
