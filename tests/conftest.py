"""Helpers that start the product as a user does."""

import json
import os
import shutil
import textwrap
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.processes import run_module

CHECKOUT = Path(__file__).parent.parent

collect_ignore = ["follow_ups", "measure"]  # they hold claims

# Two test processes share two cores with the programs that they start.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def cli(tmp_path):
    """Run `attention-claims` in an empty folder."""
    return lambda *words: run_module("attention_claims.cli", *words, folder=tmp_path)


@pytest.fixture
def audit(cli, tmp_path):
    """Run `attention-claims check`, on `source` as mine.py if it is given, and read its results."""

    def run(*words, source=None):
        if source is not None:
            (tmp_path / "mine.py").write_text(textwrap.dedent(source), encoding="utf-8")
            words = ("mine.py", *words)
        results = tmp_path / "results.json"
        results.unlink(missing_ok=True)
        finished = cli("check", *words, "--claims-json", results)
        if results.exists():
            finished.results = json.loads(results.read_text(encoding="utf-8"))
        return finished

    return run


def needs(what, is_present):
    """Skip a test for want of an optional tool, except in CI, where that would hide it."""
    return pytest.mark.skipif(not (is_present or os.environ.get("CI")), reason=f"needs {what}")


needs_node = needs("node", shutil.which("node"))
needs_torch = needs("torch and transformers: pip install -e '.[dev]'", find_spec("transformers"))
