"""A follow-up paper brings its own model or oracle, and gets every tool with no more work."""

import json
import re
import shlex
import shutil
import sys
from dataclasses import dataclass

import pytest

from tests.conftest import CHECKOUT
from tests.processes import run_module

FOLLOW_UPS, EXAMPLES = CHECKOUT / "tests" / "follow_ups", CHECKOUT / "examples" / "own_claim"


@dataclass(frozen=True)
class FollowUp:
    claim: str
    function: str
    file: str = "learners.py"
    has_theorem: bool = True

    @property
    def words(self):
        return "--claims-dir=own", f"--claims-id={self.claim}", "--claims-profile=quick"


LINKED = FollowUp("linked", "learn_linked")
VECTOR_HEAD = FollowUp("vector-head", "learn_vector_head", has_theorem=False)
OTHERS = [
    FollowUp("rounded", "learn_rounded"),
    FollowUp("gain", "learn_under_gain", has_theorem=False),
    FollowUp("biased-head", "learn_biased_head", "biased_learner.py"),
    FollowUp("averaged-noise", "learn_by_averaging", "averaging_learner.py"),
]
EVERY = [LINKED, VECTOR_HEAD, *OTHERS]

WRONG = """
import inspect
right = {function}
def {function}(oracle, *arguments, **keywords):
    return right(lambda X: 0.5 * oracle(X), *arguments, **keywords)
{function}.__signature__ = inspect.signature(right)
"""

REPLAY = """
import attention_claims, mine
saved = {loading}
errors = saved.errors(saved.call(getattr(mine, saved.function)))
print(*(f"{{errors[name]:.3g}}" for name in errors if errors[name] > saved.required.get(name, 9e9)))
"""


def each(cases, quick=()):
    marks = {case: () if case in quick else pytest.mark.slow for case in cases}
    params = [pytest.param(case, id=case.claim, marks=marks[case]) for case in cases]
    return pytest.mark.parametrize("case", params)


@pytest.fixture(autouse=True)
def own(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "own")
    return shutil.copytree(FOLLOW_UPS, tmp_path / "own", dirs_exist_ok=True)


@pytest.fixture
def spoil(case, own, tmp_path):
    """mine.py is the claim's own learner, until this makes it halve every answer."""
    source = (own / case.file).read_text(encoding="utf-8")
    (mine := tmp_path / "mine.py").write_text(source, encoding="utf-8")
    wrong = source + WRONG.format(function=case.function)
    return lambda: mine.write_text(wrong, encoding="utf-8")


def replayed(output, folder):
    """The errors that miss their bounds, when a new process runs the line that was printed."""
    loading = re.search(r"attention_claims.load_instance\(.*\)", output)[0]
    (folder / "replay.py").write_text(REPLAY.format(loading=loading))
    done = run_module("replay", folder=folder, variables={"PYTHONPATH": str(folder)})
    assert done.status == 0, done.output
    return [float(word) for word in done.output.split()]


@each(EVERY, quick=[LINKED, VECTOR_HEAD])
def test_the_gate_the_report_and_the_replay(case, spoil, audit, tmp_path):
    assert audit("mine.py", *case.words).verdicts == {case.claim: "holds"}
    (tmp_path / "results.json").replace(tmp_path / "b.json")
    spoil()
    done = audit("mine.py", *case.words, "--claims-baseline=b.json", "--claims-save=saved", "-x")
    assert (done.status, "holds -> violated" in done.output) == (1, True), done.output
    assert re.search(r"true [vV] = \[", done.output)
    reported = float(re.findall(r"error[\w ]* is (\S+), but", done.output.split("saved ")[0])[-1])
    assert pytest.approx(reported, rel=0.01) in replayed(done.output, tmp_path)  # of three digits


@each(EVERY, quick=[VECTOR_HEAD])
def test_the_protocol(case, audit):
    command = shlex.join([sys.executable, "own/serve.py", f"own/{case.file}"])
    done = audit(*case.words, "--claims-command", command, "-k", "typical or test_recovery")
    assert done.verdicts == {case.claim: "holds"}, done.output


@each(EVERY)
def test_a_sweep_names_the_claims_own_learner(case, cli):
    done = cli("sweep", case.claim, "d=2", "--claims-dir=own", "--profile=quick")
    assert (done.status, f"across d, for {case.file}" in done.output) == (0, True), done.output


@each([case for case in EVERY if case.has_theorem])
def test_a_hunt_saves_the_violation(case, spoil, cli, tmp_path):
    spoil()
    done = cli("hunt", case.claim, "--claims-dir=own", "--impl=mine.py", "--save=worst.json")
    assert (done.status, "Violated: " in done.output) == (1, True), done.output
    assert replayed(done.output, tmp_path)


@pytest.mark.slow
def test_the_gate_on_cost(cli, tmp_path):
    only = [f"--only={case.function}" for case in EVERY]
    done = cli("bench", "--claims-dir=own", *only, "--record=costs.json")
    assert done.status == 0, done.output
    costs = json.loads((tmp_path / "costs.json").read_bytes())
    swept = {(case["function"], case["sweep"]["parameter"]) for case in costs["cases"]}
    more = {("learn_rounded", "decimals"), ("learn_by_averaging", "repeats")}
    assert swept == {(case.function, "d") for case in EVERY} | more
    for case in costs["cases"]:  # so that no verdict rests on a clock
        case["own_seconds"] *= 1000
        case["queries"] -= case["id"].endswith("learn_biased_head-d=64]")
    (tmp_path / "costs.json").write_text(json.dumps(costs))
    done = cli("bench", "--claims-dir=own", "--only=learn_biased_head", "--against=costs.json")
    assert (done.status, done.output.count("WORSE")) == (1, 1), done.output
    assert "the queries rose: 4,161 -> 4,162 at d = 64" in done.output


@each([VECTOR_HEAD])
def test_a_wrong_learner_is_not_timed(case, spoil, cli):
    spoil()
    done = cli("bench", "mine.py", "--claims-dir=own", f"--only={case.function}")
    assert (done.status, "violated: relative error is" in done.output) == (1, True), done.output
