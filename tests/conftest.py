"""Helpers that start the product as a user does."""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import pytest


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
