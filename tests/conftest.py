"""Helpers that start the product as a user does."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent


@dataclass
class Finished:
    status: int
    output: str
    results: dict | None

    @property
    def verdicts(self):
        return {claim["id"]: claim["verdict"] for claim in self.results["claims"]}

    def claim(self, claim_id):
        return next(claim for claim in self.results["claims"] if claim["id"] == claim_id)


@pytest.fixture
def cli(tmp_path):
    """Run `attention-claims` in an empty folder."""

    def run(*words):
        command = [sys.executable, "-P", "-m", "attention_claims.cli", *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        return Finished(done.returncode, done.stdout + done.stderr, None)

    return run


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
