"""Running the claims hundreds of times, without paying for the imports each time."""

import importlib
import json
import multiprocessing
import os
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.processes import run_module

CHECKOUT = Path(__file__).resolve().parents[2]
LIBRARIES = ("pytest", "hypothesis", "sympy", "cvxpy", "flint", "scipy.optimize", "scipy.special")
SECONDS = 180
FORK = multiprocessing.get_context("fork")
"""The tests' own server of processes would have imported this checkout's package already."""


def in_parallel(work, jobs):
    """`work(job)` for each job, in order, on JOBS processes (default: one for each core)."""
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    for library in LIBRARIES:
        importlib.import_module(library)
    memory = resource.RLIMIT_AS, (2**33, 2**33)
    workers = int(os.environ.get("JOBS", 0)) or None
    with ProcessPoolExecutor(workers, FORK, resource.setrlimit, memory) as pool:
        for done, result in enumerate(pool.map(work, jobs), 1):
            print(f"\r{done} of {len(jobs)}", end="\n" * (done == len(jobs)), file=sys.stderr)
            yield result


def run_claims(checkout, *words):
    """The exit status and the results of `pytest claims`, run on the code of this checkout."""
    assert "attention_claims" not in sys.modules, "it must be imported from the checkout"
    plugins = "-p", "attention_claims.harness.plugin", "-p", "no:cacheprovider"
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results.json")
        words = "claims", "--assert=plain", *plugins, f"--claims-json={results}", *words
        variables = {"PYTHONPATH": str(checkout / "src"), "HYPOTHESIS_STORAGE_DIRECTORY": scratch}
        done = run_module(
            "pytest", *words, folder=checkout, variables=variables, seconds=SECONDS, context=FORK
        )
        return done.status, json.loads(results.read_text()) if results.exists() else None
