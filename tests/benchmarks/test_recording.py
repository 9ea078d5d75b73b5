"""`pytest benchmarks`, and its record."""

import gzip
import json
from pathlib import Path

import msgspec
import pytest

from attention_claims.reporting.benchmarks import fit_rows
from attention_claims.results.cost_gate import read_cost_baseline
from attention_claims.results.files import ResultsError, read_record
from attention_claims.results.measurements import Benchmarks
from tests.conftest import CHECKOUT
from tests.processes import run_module


def benchmarks(*words):
    words = "benchmarks/test_scaling.py", "-p", "no:cacheprovider", *words
    return run_module("pytest", *words, folder=CHECKOUT)


@pytest.fixture
def learner(tmp_path):
    """The option that names a learn_single_head which does `first`, and then as the reference."""

    def write(first):
        (tmp_path / "mine.py").write_text(
            "import os, time\nfrom attention_claims import reference\n"
            f"def learn_single_head(oracle):\n    {first}\n"
            "    return reference.learn_single_head(oracle)\n"
        )
        return f"--claims-impl={tmp_path / 'mine.py'}"

    return write


def test_a_fast_wrong_answer_fails_its_benchmark():
    done = benchmarks("--claims-impl=tests.faults.single_head:transposed", "-x")
    assert (done.status, "relative error is" in done.output) == (1, True)


@pytest.mark.slow
def test_an_interrupted_run_keeps_what_it_finished_and_resumes(learner, tmp_path):
    record = tmp_path / "record.json"
    words = learner("if oracle.d > 104: os._exit(9)"), f"--record={record}"
    assert benchmarks(*words).status == 9
    results = json.loads(record.read_text())
    assert results["incomplete"]
    assert [case["queries"] for case in results["cases"]] == [64 + 64**2, 104 + 104**2]
    assert benchmarks(*words, "--resume", "--co", "-q").output.count("single_head-d=") == 2


def test_a_hang_times_out_once(learner, tmp_path):
    record = tmp_path / "record.json"
    done = benchmarks(learner("time.sleep(600)"), "--claims-timeout=1", f"--record={record}")
    first, *rest = (case.reason for case in read_record(record, Benchmarks).cases)
    assert (done.status, "timed out after 1 s" in first) == (1, True)
    assert set(rest) == {"not run: learn_single_head has already timed out"}


@pytest.mark.slow
def test_a_hang_that_ignores_the_alarm_ends_the_run(learner):
    deaf = "import signal; signal.signal(signal.SIGALRM, signal.SIG_IGN); time.sleep(600)"
    done = benchmarks(learner(deaf), "--claims-timeout=1")
    assert (done.status, "Timeout" in done.output, "mine.py" in done.output) == (1, True, True)


def test_xdist_is_refused(tmp_path):
    done = benchmarks("-n2", f"--record={tmp_path / 'record.json'}")
    assert (done.status, "xdist" in done.output, list(tmp_path.iterdir())) == (4, True, [])


def test_a_record_of_the_release_opens_whole_but_is_no_gate(tmp_path):
    data = gzip.decompress(Path(__file__).with_name("release-0.1.json.gz").read_bytes())
    (path := tmp_path / "old.json").write_bytes(data)
    record, stored = read_record(path, Benchmarks), json.loads(data)
    for then, case in zip(stored["cases"], record.cases, strict=True):
        for key, value in then.items():
            now = msgspec.to_builtins(getattr(case, key))
            assert now == value or (key == "baseline" and now.items() <= value.items()), key
    assert len(fit_rows(record)) == 24
    with pytest.raises(ResultsError, match=r"no calibration times, which release 0\.1"):
        read_cost_baseline(path)
