"""Starts the harness for the claims in this folder, and offers them its fixtures."""

from attention_claims.harness.plugin.fixtures import *  # noqa: F403
from attention_claims.harness.plugin.session import activate


def pytest_configure(config):
    activate(config, __package__)
