"""The sweeps that `attention-claims bench` runs."""

from attention_claims.benchmarks.test_scaling import test_sweep

__all__ = ["test_sweep"]
