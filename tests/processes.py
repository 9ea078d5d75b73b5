"""Running a command in a fresh process that has its libraries loaded already."""

import multiprocessing
import os
import runpy
import sys
import tempfile
from dataclasses import dataclass

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        "attention_claims.authoring",
        "attention_claims.harness.plugin.session",
        "attention_claims.reference",
        "hypothesis.extra.numpy",
        "pytest",
        "scipy.optimize",
        "tests.processes",
        "xdist.plugin",
    ]
)
SECONDS = 600


@dataclass
class Finished:
    status: int
    output: str
    results: dict | None = None

    @property
    def verdicts(self):
        return {claim["id"]: claim["verdict"] for claim in self.results["claims"]}

    def claim(self, claim_id):
        return next(claim for claim in self.results["claims"] if claim["id"] == claim_id)


def run_module(module, *words, folder, variables=None, seconds=SECONDS, context=CONTEXT):
    """As `python -m module words…` in that folder. `output` has stdout and stderr together."""
    environment = os.environ | (variables or {})
    with tempfile.NamedTemporaryFile() as log:
        arguments = module, [*map(str, words)], str(folder), environment, log.name
        process = context.Process(target=_main, args=arguments)
        process.start()
        process.join(seconds)
        process.kill()
        process.join()
        return Finished(process.exitcode, log.read().decode())


def _main(module, words, folder, environment, log):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    file = os.open(log, os.O_WRONLY)
    os.dup2(file, 1)
    os.dup2(file, 2)
    sys.argv = [module, *words]
    runpy.run_module(module, run_name="__main__")
