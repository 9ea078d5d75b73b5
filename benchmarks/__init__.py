"""Run time, memory and success rates. See docs/benchmarks.md."""
