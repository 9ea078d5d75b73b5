"""`attention-claims bench`. Times are edited or made up, so that no verdict rests on a clock."""

import json

import pytest
from msgspec.structs import replace

from attention_claims.cli import bench, main
from attention_claims.results.files import write_record
from tests.results.test_cost_gate import record

LEARNER = "from attention_claims.reference import learn_single_head\n"


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """Run the command against a made-up file, with these measurements in turn."""

    def run(*words, measured=(), before=None):
        monkeypatch.chdir(tmp_path)
        write_record(tmp_path / "costs.json", before or record())
        left = list(measured)
        monkeypatch.setattr(bench, "_measure", lambda *_: left.pop(0))
        status = main(["bench", *words, "--against=costs.json"])
        assert not left
        return status

    return run


def test_only_a_slowdown_that_repeats_fails(gate, capsys):
    slow = record(lambda d: 2 * d**3)
    assert gate("mine.py", measured=[slow, slow, record()]) == 0
    assert "WORSE" not in capsys.readouterr().out
    assert gate("mine.py", measured=[slow, slow, slow]) == 1
    assert "WORSE  learn over d: the time rose" in capsys.readouterr().out
    assert gate("mine.py", measured=[record(lambda d: d**4 / 50), record()]) == 0
    assert gate("mine.py", measured=[record(more=1)]) == 1  # a count has no noise


def test_nothing_is_measured_again_once_the_verdict_is_plain(gate, capsys):
    def with_two_functions(run):
        others = [replace(case, function="other") for case in run.cases]
        return replace(run, cases=run.cases + others)

    assert gate("mine.py", measured=[record(lambda d: 6 * d**3)]) == 1
    assert gate("mine.py", measured=[record(lambda d: 2 * d**3, more=1)]) == 1
    capsys.readouterr()
    slow = record(lambda d: 2 * d**3)
    before, first = map(with_two_functions, (record(), slow))
    assert gate("mine.py", before=before, measured=[first, slow, slow]) == 1
    output = capsys.readouterr().out
    assert ("1 worse" in output, "× 2.00 (unconfirmed)" in output) == (True, True)


def test_a_failed_gate_replaces_no_record(gate, tmp_path):
    (kept := tmp_path / "kept.json").write_text("the original of costs.json")
    assert gate("mine.py", "--record=kept.json", measured=[record(more=1)]) == 1
    assert kept.read_text() == "the original of costs.json"
    assert gate("mine.py", "--record=new.json", measured=[record(more=1)]) == 1
    assert gate("mine.py", "--record=kept.json", measured=[record()]) == 0
    assert all('"cases"' in path.read_text() for path in (kept, tmp_path / "new.json"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name your implementation"),
        (["mine.py", "--record=costs.json"], "would overwrite"),
        (["mine.py", "--record=nowhere/new.json"], "cannot write"),
        (["mine.py", "--full-size"], "none of the larger sizes"),
        (["mine.py", "--seed=3"], "seed 0"),
        (["mine.py", "--only=learn_noisy"], "no sweep of learn_noisy"),
    ],
)
def test_a_mistake_is_refused_before_any_work(gate, capsys, words, cause):
    assert gate(*words) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.slow
def test_record_then_gate_from_any_folder(cli, tmp_path):
    (tmp_path / "mine.py").write_text(LEARNER)
    (tmp_path / "conftest.py").write_text("raise SystemExit('the user has tests of their own')")
    assert cli("bench", "mine.py", "--record", "costs.json").status == 0
    assert {path.name for path in tmp_path.iterdir()} - {"__pycache__"} == {
        "mine.py",
        "conftest.py",
        "costs.json",
    }
    costs = json.loads((tmp_path / "costs.json").read_text())
    assert {case["function"] for case in costs["cases"]} == {"learn_single_head"}
    assert all(case["own_megabytes"] < case["peak_megabytes"] for case in costs["cases"])
    for case in costs["cases"]:
        case.update(own_seconds=100 * case["own_seconds"], queries=case["queries"] - 1)
    (tmp_path / "costs.json").write_text(json.dumps(costs), encoding="utf-16")
    done = cli("bench", "mine.py", "--against", "costs.json")
    assert (done.status, done.output.count("WORSE")) == (1, 1)
    assert "the queries rose" in done.output


@pytest.mark.slow
def test_a_removed_function_and_a_far_slower_one_fail(cli, tmp_path):
    everything = "from attention_claims.reference import *\nlearn = learn_single_head\n"
    own = everything + "def learn_single_head(oracle):\n    return learn(oracle)\n"
    words = "bench", "mine.py", "--only=learn_single_head"
    (mine := tmp_path / "mine.py").write_text(own)
    assert cli(*words, "--record=costs.json").status == 0

    mine.write_text(everything)
    done = cli(*words, "--against=costs.json")
    assert (done.status, "was your own" in done.output) == (1, True), done.output

    costs = json.loads((tmp_path / "costs.json").read_text())
    for case in costs["cases"]:
        case["own_seconds"] = 1e-6
    (tmp_path / "costs.json").write_text(json.dumps(costs))
    spin = "end = time.process_time() + 1.1\n    while time.process_time() < end: pass\n    return"
    mine.write_text("import time\n" + own.replace("return", spin))
    done = cli(*words, "--against=costs.json")
    assert (done.status, "1 passed" in done.output) == (1, True), done.output
    assert "WORSE  learn_single_head over d: the time rose" in done.output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "status", "cause"),
    [
        ("import os\ndef learn_single_head(oracle): os._exit(0)", 1, "ended before its last case"),
        ("def learn_single_head(oracle): raise KeyError('mine')", 1, "KeyError: 'mine'"),
        ("def attention(X, heads): ...", 2, "no function that is timed"),
    ],
)
def test_a_run_that_fails_leaves_the_old_record(cli, tmp_path, source, status, cause):
    (tmp_path / "mine.py").write_text(source)
    (tmp_path / "costs.json").write_text("old")
    done = cli("bench", "mine.py", "--record", "costs.json")
    assert (done.status, cause in done.output) == (status, True)
    assert (tmp_path / "costs.json").read_text() == "old"
