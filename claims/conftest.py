"""Starts the harness for the claims in this folder."""

from attention_claims.harness.plugin.session import activate


def pytest_configure(config):
    activate(config, __package__)
