"""How often `attention-claims bench --against` passes unchanged code, and fails a needless d.

    python -m tests.measure.cost_gate

Keep the other cores busy meanwhile. Each run is compared with the unchanged run before it.
"""

import tempfile
from collections import Counter
from pathlib import Path

from attention_claims.results.files import write_record
from attention_claims.results.measurements import Table, Tables
from tests.conftest import CHECKOUT
from tests.processes import run_module

RUNS = 20

LEARNER = """
import numpy as np
from attention_claims import reference

def learn_single_head(oracle, norm_bound):
    W, v = reference.learn_single_head(oracle, norm_bound=norm_bound)
    {}
    return W, v
"""
EXTRAS = {
    "unchanged": "pass",
    "a d × d product for each column": "for _ in range(oracle.d): W = np.eye(oracle.d) @ W",
    "a Python loop over d for each pair": (
        "for _ in range(oracle.d**2 // 2):\n        for _ in range(oracle.d): pass"
    ),
}


def table(runs, failures):
    caption = (
        "learn_single_head, as it is and with one needless factor of d, against a new record each "
        "time, with the other core busy. Command: python -m tests.measure.cost_gate"
    )
    rows = [{"learner": name, "runs": runs[name], "failed": failures[name]} for name in EXTRAS]
    return Table("Summary of the gate on cost", caption, rows)


def main():
    runs, failures = Counter(), Counter()
    unchanged, *needless = EXTRAS
    with tempfile.TemporaryDirectory() as scratch:

        def bench(name, *words):
            Path(scratch, "mine.py").write_text(LEARNER.format(EXTRAS[name]))
            done = run_module("attention_claims.cli", "bench", "mine.py", *words, folder=scratch)
            assert (done.status == 1) == ("WORSE" in done.output), done.output
            return done.status

        bench(unchanged, "--record=0.json")
        for k in range(RUNS):
            for name, more in ((needless[k % 2], []), (unchanged, [f"--record={k + 1}.json"])):
                runs[name] += 1
                failures[name] += bench(name, f"--against={k}.json", *more)
    path = CHECKOUT / "docs" / "results" / "audit-cost-gate.json"
    write_record(path, Tables(tables=[table(runs, failures)]))


if __name__ == "__main__":
    main()
