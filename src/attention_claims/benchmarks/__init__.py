"""The benchmarks that are installed: how each function's cost grows. See docs/benchmarks.md."""
