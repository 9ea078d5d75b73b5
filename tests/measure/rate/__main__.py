"""How many one-head instances an audit judges in a second, side by side with another release.

python -m tests.measure.rate OTHER/bin/attention-claims
"""

import os
import subprocess
import sys
from multiprocessing.connection import Listener
from pathlib import Path
from statistics import fmean, median

from attention_claims.results.measurements import Table
from tests.measure.studies import write

HERE = Path(__file__).parent
SEEDS = range(1, 21)

EXACT = "--claims-id=exact-recovery", "--claims-set=d=3"
WORK = {
    "one check of Gaussian heads, the same in both": (f"--claims-dir={HERE}", "--claims-id=rate"),
    "each one's search for a wrong head": (*EXACT, "-k", "search or structured"),
    "each one's whole audit of exact-recovery": EXACT,
}


def rates(commands, words):
    """The audits take turns, so that the machine's changing load falls on them alike."""
    audits, seconds = [], {}
    with Listener() as listener:
        for command in commands:
            arguments = command, "check", HERE / "timed.py", *words
            environment = os.environ | {"TURNS_ADDRESS": listener.address}
            audits.append(subprocess.Popen(arguments, env=environment, stdout=subprocess.DEVNULL))
            seconds[line := listener.accept()] = []
            line.recv()
    waiting = list(seconds)
    while waiting:
        (line := waiting.pop(0)).send("go on")
        try:
            seconds[line] += line.recv()
            waiting.append(line)
        except EOFError:
            line.close()
    if any(audit.wait() for audit in audits):
        sys.exit(f"an audit failed with {' '.join(words)}")
    return [1 / fmean(times) for times in seconds.values() if times]


def main(other):
    commands, rows = (other, Path(sys.executable).with_name("attention-claims")), []
    for work, words in WORK.items():
        pairs = [rates(commands, (*words, f"--claims-seed={seed}")) for seed in SEEDS]
        pairs = [pair for pair in pairs if len(pair) == 2]  # a search may never try d = 3
        theirs, ours = zip(*pairs, strict=True)
        ratios = [new / old for old, new in pairs]
        row = {"work": work, "seeds": len(pairs)}
        row |= {"the other": round(median(theirs)), "this": round(median(ours))}
        rows.append(row | {"ratio": median(ratios), "least": min(ratios), "most": max(ratios)})
        print(rows[-1], file=sys.stderr)
    version = subprocess.check_output([other, "--version"], text=True).strip()
    caption = (
        f"Instances a second at d = 3, for this version and for the other, {version}. Each audits "
        "its own reference, and they take turns. The last row compares unlike work: most of this "
        "version's heads are structured, and they cost more to draw than the other's Gaussian "
        "ones. The figures are medians over the seeds, with the least and the most ratio. "
        "Command: python -m tests.measure.rate OTHER/bin/attention-claims"
    )
    write("rate", Table("How fast an audit judges one head", caption, rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
