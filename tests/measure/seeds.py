"""How often wrong implementations are caught, and correct ones are not, over many seeds.

python -m tests.measure.seeds {faults,structured,held_out,sometimes} [--seeds N]
python -m tests.measure.seeds correct [--seeds N] [NAME ...]   # with names, other rows are kept
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from importlib import import_module
from pathlib import Path

from attention_claims.harness.catalogue import load_catalogue
from attention_claims.results.files import read_record
from attention_claims.results.measurements import Table, Tables
from attention_claims.results.verdicts import FAILING
from tests.conftest import CHECKOUT
from tests.faults import FAULTS, load_all
from tests.faults.sometimes import FEW_CHECKS
from tests.measure.studies import path_of, write
from tests.processes import run_module

CORRECT = {
    "paper A's procedures in float32": ["tests.correct:float32"],
    "examples/independent": ["examples/independent"],
    "the reference": [],
    "the textbook": ["--textbook"],
}


def audit(seed, *words):
    """The exit status, and each claim's verdict."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "results.json")
        words = ("check", *words, f"--claims-seed={seed}", f"--claims-json={path}", "--tb=no")
        done = run_module("attention_claims.cli", *words, folder=CHECKOUT)
        done.results = json.loads(path.read_text())
    checks = (check for claim in done.results["claims"] for check in claim["checks"])
    failed = [f"{c['name']}: {c['reason'][:150]}" for c in checks if c["verdict"] in FAILING]
    print(*words[1:-2], f"status {done.status}", *failed, file=sys.stderr, flush=True)
    return done.status, done.verdicts


def method(study):
    return f"Default profile, seeds from 1. Command: python -m tests.measure.seeds {study}"


def faults(seeds, names):
    rows = caught(load_all(), seeds)
    caption = (
        f"From tests/faults, each wrong in one way. The audit was tuned on them. {method('faults')}"
    )
    write("faults", Table("Faults against claims", caption, rows))
    # Some seeds do not expose these. The published table counts them too.
    excused = {"walk_with_a_single_token", "equal_local_values_share_a_matrix"}
    return [row for row in rows if row["caught"] < len(seeds) and row["fault"] not in excused]


def structured(seeds, names):
    rows = caught(written_in("tests.faults.structured"), seeds)
    caption = "Each mistake shows only on a model with some structure, and no check lists such a "
    caption += "model. The generator was tuned on them. " + method("structured")
    write_with_summary("structured", "Mistakes that need structure", caption, rows)
    return [row for row in rows if row["caught"] < 0.95 * len(seeds)]


def held_out(seeds, names):
    rows = caught(written_in("tests.measure.held_out"), seeds)
    caption = "Models that saw the contract, and never the generator, wrote these mistakes. Each "
    caption += "is right on small Gaussian models. Nothing was tuned on them, and any that "
    caption += "repeated a mistake on file was replaced. " + method("held_out")
    write_with_summary("held-out", "Mistakes that the audit had not seen", caption, rows)


def written_in(module):
    import_module(module)
    return {name: fault for name, fault in FAULTS.items() if fault.spec.startswith(f"{module}:")}


def caught(faults, seeds):
    def is_caught(fault, seed):
        verdicts = audit(seed, fault.spec, f"--claims-id={fault.claim}", "-x")[1]
        return verdicts[fault.claim] in ("violated", "error")

    return [
        {
            "fault": name,
            "mistake": fault.mistake,
            "claim": fault.claim,
            "caught": sum(is_caught(fault, seed) for seed in seeds),
            "seeds": len(seeds),
        }
        for name, fault in faults.items()
    ]


def write_with_summary(study, title, caption, rows):
    counts, seeds = [row["caught"] for row in rows], rows[0]["seeds"]
    total = {
        "mistakes": len(rows),
        "seeds": seeds,
        "runs caught": f"{sum(counts)} of {len(rows) * seeds}",
        "caught on every seed": counts.count(seeds),
        "never caught": counts.count(0),
    }
    write(study, Table(f"Summary: {title.lower()}", caption, [total]), Table(title, caption, rows))


def sometimes(seeds, names):
    violated = Counter()
    for seed in seeds:
        verdicts = audit(seed, "tests.faults.sometimes:wrong", *FEW_CHECKS)[1]
        violated.update(key for key, verdict in verdicts.items() if verdict == "violated")
    rows = [
        {"function": entry.functions[0], "violated": violated[key], "seeds": len(seeds)}
        for key, entry in load_catalogue().items()
        if entry.functions
    ]
    caption = "The reference, with W doubled in one call of four. " + method("sometimes")
    counts = [row["violated"] for row in rows]
    total = {
        "functions": len(rows),
        "seeds": len(seeds),
        "caught, at least": min(counts),
        "in all": sum(counts),
    }
    write(
        "sometimes",
        Table("Summary: wrong in one call of four", caption, [total]),
        Table("Wrong in one call of four", caption, rows),
    )
    return [row for row in rows if row["violated"] < 0.95 * len(seeds)]


def correct(seeds, names):
    alarms = []
    for name in names or CORRECT:
        runs = [audit(seed, *CORRECT[name]) for seed in seeds]
        failed = [(name, seed) for seed, (status, _) in zip(seeds, runs, strict=True) if status]
        held = min(list(verdicts.values()).count("holds") for _, verdicts in runs)
        earlier = read_record(path_of("correct"), Tables).tables[0].rows
        rows = {row["implementation"]: row for row in earlier}
        rows[name] = {
            "implementation": name,
            "seeds": len(seeds),
            "claims that hold": held,
            "alarms": len(failed),
        }
        caption = "A model that saw only the docs wrote examples/independent. " + method("correct")
        write("correct", Table("Summary: correct implementations", caption, [*rows.values()]))
        alarms += failed
    return alarms


if __name__ == "__main__":
    studies = {
        study.__name__: study for study in (faults, structured, held_out, sometimes, correct)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_intermixed_args()
    sys.exit(studies[options.study](range(1, options.seeds + 1), options.names) or 0)
