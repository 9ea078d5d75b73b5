"""What the studies in this folder measure with, beside the `bench` fixture."""

from attention_claims.benchmarks.meters import TimedOracle, peak_megabytes, reset_peak_memory

__all__ = ["TimedOracle", "peak_megabytes", "reset_peak_memory"]
