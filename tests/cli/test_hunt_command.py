"""`attention-claims hunt`. Each hunt here ends at a violation or by Ctrl-C, or else is slow."""

import shlex
import sys

import pytest

from attention_claims import load_instance
from attention_claims.cli import main
from attention_claims.reference import textbook
from tests.conftest import CHECKOUT
from tests.harness.theorems.test_theorem import TRACE, write_claim

INTERRUPTS = """
CLAIM.findings["calls"] = calls = CLAIM.findings.get("calls", 0) + 1
if calls == 300:
    raise KeyboardInterrupt
"""


@pytest.fixture
def toy(cli, tmp_path):
    def hunt(body, *words):
        write_claim(tmp_path, body)
        return cli("hunt", "toy", "--claims-dir=own", *words)

    return hunt


def test_a_constant_that_is_too_small_is_violated_and_saved(cli, tmp_path):
    words = "--textbook", "--set=constant=1", "--set=d=2", "--save=worst.json", "--seconds=500"
    done = cli("hunt", "noisy-recovery", *words)
    assert (done.status, "Violated: error in W" in done.output) == (1, True), done.output
    saved = load_instance(tmp_path / "worst.json")
    assert saved.arguments["d"] == 2
    assert (
        saved.errors(saved.call(textbook.learn_noisy))["error in W"] > saved.required["error in W"]
    )


@pytest.mark.slow
def test_a_hunt_that_finds_nothing_says_that_it_is_no_proof(toy):
    done = toy(TRACE, "--seconds=1")
    assert (done.status, "That is no proof" in done.output) == (0, True), done.output


def test_ctrl_c_shows_the_worst_case_so_far(toy):
    done = toy(TRACE + INTERRUPTS, "--seconds=500")
    assert (done.status, "The worst case" in done.output) == (130, True), done.output


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("raise KeyError('mine')", "KeyError: 'mine'"),
        ("oracle([[[0.0] * oracle.d] * 3])", "at most 2 are allowed"),
        pytest.param("__import__('os')._exit(3)", "status 3", marks=pytest.mark.slow),
    ],
)
def test_a_learner_that_crashes_or_breaks_a_limit_is_a_violation(cli, tmp_path, line, told):
    (tmp_path / "mine.py").write_text(f"def learn_noisy(oracle): {line}")
    done = cli("hunt", "noisy-recovery", "--impl=mine.py", "--save=worst.json")
    assert (done.status, told in done.output) == (1, True), done.output
    assert load_instance(tmp_path / "worst.json").function == "learn_noisy"


@pytest.mark.slow
def test_a_program_is_hunted_through_the_protocol(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def learn_noisy(oracle, d): return [[0] * d] * d, [0] * d")
    serve = CHECKOUT / "tests" / "follow_ups" / "serve.py"
    command = shlex.join([sys.executable, str(serve), "mine.py"])
    done = cli("hunt", "noisy-recovery", "--command", command)
    assert (done.status, "Violated: error in" in done.output) == (1, True), done.output


@pytest.mark.parametrize(
    ("body", "words", "told"),
    [
        ("given.size('d')", [], "promised nothing"),
        (f"{TRACE}1 / (d - 2)", [], "line 15: ZeroDivisionError"),
        (TRACE, ["--set=B=0.5"], "the theorem assumes B ≥ 1"),
        (TRACE, ["--save=own/test_toy.py"], "would overwrite"),
    ],
    ids=["no promise", "raises", "outside", "overwrites"],
)
def test_a_mistake_of_the_authors_is_no_violation(toy, body, words, told):
    done = toy(body, *words)
    assert (done.status, told in done.output) == (2, True), done.output


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("noisy-recover", "did you mean noisy-recovery"),
        ("query-lower-bound", "has no @theorem"),
        ("noisy-recovery --set d=2,3", "takes one value"),
        ("noisy-recovery --impl nowhere.py", "there is no file"),
    ],
)
def test_a_mistake_in_the_command_is_refused(capsys, words, told):
    assert main(["hunt", *words.split()]) == 2
    assert told in capsys.readouterr().err
