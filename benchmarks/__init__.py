"""The installed sweeps, with the speed targets and the studies. See docs/benchmarks.md."""
