"""How near the textbook's procedures come to each inequality, and where Theorem 6.2 breaks.

python -m tests.measure.hunts
"""

import inspect
import re
import sys

from attention_claims.authoring import IN_W
from attention_claims.harness.catalogue import load_catalogue
from attention_claims.results.measurements import Table
from tests.conftest import CHECKOUT
from tests.measure.studies import write
from tests.processes import run_module

SECONDS = 15
CONSTANTS, SECONDS_A_CONSTANT = (10, 14, 16, 20), 30

METHOD = (
    "The time is by the clock, so a faster machine tries more instances. "
    "Seed 0. Command: python -m tests.measure.hunts"
)

# A row that ends in a remark is about our allowance for rounding, which no theorem states.
_ROW = re.compile(r"^(\S.*?)  +(\S+)  +[<>]=? (\S+)  +(\S+)$", re.MULTILINE)
_INSTANCES = re.compile(r": ([\d,]+) instances")


def states_an_inequality(entry):
    bodies = "".join(inspect.getsource(theorem.body) for theorem in entry.theorems)
    return "expect.at_most(" in bodies or "expect.at_least(" in bodies


def hunt(claim, seconds, *words):
    """One row for each inequality of the claim, with its worst case."""
    words = "hunt", claim, "--textbook", f"--seconds={seconds}", *words
    done = run_module("attention_claims.cli", *words, folder=CHECKOUT)
    print(*words, f"\n{done.output}", file=sys.stderr, flush=True)
    found, instances = _ROW.findall(done.output), _INSTANCES.search(done.output)
    if done.status not in (0, 1) or not (found and instances):
        sys.exit(f"the hunt of {claim} ended with status {done.status}, and gave no ratio")
    return [
        {
            "inequality": name,
            # As text, since a table would round them to three digits.
            "observed": observed,
            "promised": promised,
            "ratio": ratio,
            "instances": int(instances[1].replace(",", "")),
            "violated": done.status == 1,
        }
        for name, observed, promised, ratio in found
    ]


def tightest_ratios():
    rows = [
        {"claim": key} | row
        for key, entry in load_catalogue().items()
        if states_an_inequality(entry)
        for row in hunt(key, SECONDS)
    ]
    caption = (
        f"Each of these claims was hunted for {SECONDS} seconds. The other claims promise an exact "
        f"result, or are not stated in the form that a hunt needs. {METHOD}"
    )
    return Table("The tightest case of each inequality", caption, rows)


def smaller_constants():
    rows = []
    for constant in CONSTANTS:
        found = hunt("noisy-recovery", SECONDS_A_CONSTANT, f"--set=constant={constant}")
        rows += [{"constant": constant} | row for row in found if row["inequality"] == IN_W]
    caption = (
        "Paper A allows noise of μ·ε_W/(80·B²·d). Here a smaller constant stands in place of the "
        "80, so that the paper's learner meets more noise. Each hunt ran for "
        f"{SECONDS_A_CONSTANT} seconds, or until its first violation. {METHOD}"
    )
    return Table("Theorem 6.2 with a smaller constant", caption, rows)


if __name__ == "__main__":
    write("hunts", stated := tightest_ratios(), smaller_constants())
    sys.exit([row for row in stated.rows if row["violated"]] or 0)
