"""Judge every wrong implementation on 10 seeds, and the correct ones on many.

python -m tests.measure.seeds faults
python -m tests.measure.seeds correct [NAME ...]   # with names, the other rows are kept
"""

import json
import subprocess
import sys
from itertools import product

from .forked import CHECKOUT, in_parallel, results_path, run_claims, write_tables

CORRECT = {
    "the reference": ([], 20),
    "examples/independent": (["--claims-impl=examples/independent"], 50),
    "examples/learner.js": (["--claims-command=node examples/learner.js"], 50),
}


def verdicts(words):
    status, results = run_claims(CHECKOUT, *words)
    found = {claim["id"]: claim["verdict"] for claim in results["claims"]} if results else {}
    return status, found


def registered_faults():
    """Listed by another process, because this one must not import the package."""
    code = "import json, tests.faults as f; print(json.dumps([*map(vars, f.load_all().values())]))"
    return json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT))


def faults():
    listed, seeds = registered_faults(), range(1, 11)
    jobs = [
        [f"--claims-impl={f['spec']}", f"--claims-id={f['claim']}", f"--claims-seed={seed}", "-x"]
        for f, seed in product(listed, seeds)
    ]
    runs, rows = in_parallel(verdicts, jobs), []
    for fault in listed:
        own = [next(runs)[1].get(fault["claim"]) for _ in seeds]
        caught = [verdict for verdict in own if verdict in ("violated", "error")]
        rows.append(
            {
                "fault": fault["spec"].rpartition(":")[2],
                "mistake": fault["mistake"],
                "claim": fault["claim"],
                "verdict": ", ".join(sorted(set(caught))),
                "seeds caught": f"{len(caught)} of {len(own)}",
            }
        )
    caption = (
        f"{len(listed)} implementations from tests/faults, each wrong in one way, on "
        "seeds 1 to 10. "
        "Command: python -m tests.measure.seeds faults"
    )
    write_tables("faults", [{"title": "Faults against claims", "caption": caption, "rows": rows}])
    return [row for row in rows if row["seeds caught"] != "10 of 10"]


def correct(*names):
    earlier = json.loads(results_path("correct").read_text())["tables"][0]["rows"] if names else []
    rows, alarms = {row["implementation"]: row for row in earlier}, []
    for name in names or CORRECT:
        words, seeds = CORRECT[name]
        jobs = [[*words, f"--claims-seed={seed}"] for seed in range(1, seeds + 1)]
        runs = list(in_parallel(verdicts, jobs))
        failed = [job for job, (status, _) in zip(jobs, runs, strict=True) if status]
        held = min(list(found.values()).count("holds") for _, found in runs)
        counts = {"seeds": seeds, "claims that hold": held, "alarms": len(failed)}
        rows[name] = {"implementation": name, **counts}
        alarms += failed
        print(rows[name], failed, flush=True)
    caption = (
        "Whole runs at the default profile, from seed 1 on. examples/independent was written by a "
        "model that saw only the docs. Command: python -m tests.measure.seeds correct"
    )
    write_tables(
        "correct",
        [{"title": "Correct implementations", "caption": caption, "rows": [*rows.values()]}],
    )
    return alarms


if __name__ == "__main__":
    sys.exit({"faults": faults, "correct": correct}[sys.argv[1]](*sys.argv[2:]) or 0)
