"""The benchmarks' options and fixtures."""

from attention_claims.benchmarks.plugin import bench, draw, pytest_addoption, pytest_configure

__all__ = ["bench", "draw", "pytest_addoption", "pytest_configure"]
