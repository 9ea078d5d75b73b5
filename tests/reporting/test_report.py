"""`make report`, and the benchmarks' record."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.conftest import CHECKOUT


@pytest.fixture
def make_report(tmp_path):
    """Rebuild the report in a scratch folder, after `edit` has changed one file of results."""

    def run(name="claims.json", edit=lambda results: None):
        path = shutil.copytree(CHECKOUT / "docs" / "results", tmp_path / "results") / name
        results = json.loads(path.read_text())
        path.write_text(edit(results) or json.dumps(results))
        (tmp_path / "REPORT.md").write_text("the old report")
        command = [sys.executable, "-m", "attention_claims.reporting", "results"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done, (tmp_path / "REPORT.md").read_text(encoding="utf-8")

    return run


def test_the_committed_report_is_what_the_results_give(make_report, tmp_path):
    _, report = make_report()
    assert report == (CHECKOUT / "REPORT.md").read_text(encoding="utf-8")
    assert len(list(tmp_path.glob("docs/figures/*.png"))) == report.count("![") >= 7


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("claims.json", lambda r: "{", "not valid JSON"),
        ("claims.json", lambda r: r.update(format=2), "format 2"),
        ("claims.json", lambda r: r.update(incomplete=True), "incomplete"),
        (
            "claims.json",
            lambda r: r["claims"][1].update(checks=None),
            "claims[1].checks",
        ),
        ("benchmarks.json", lambda r: r.update(incomplete=True), "incomplete"),
        ("benchmarks.json", lambda r: r.update(timed=False), "untimed"),
        (
            "benchmarks.json",
            lambda r: next(c for c in r["cases"] if "sweep" in c).update(seconds=-1),
            "malformed",
        ),
    ],
)
def test_bad_results_leave_the_old_report(make_report, tmp_path, name, edit, cause):
    done, report = make_report(name, edit)
    assert (done.returncode, report, (tmp_path / "docs").exists()) == (1, "the old report", False)
    assert name in done.stderr
    assert cause in done.stderr


def test_a_violated_claim_leads_the_report(make_report):
    def violate(results):
        claim = results["claims"][1]
        for judged in (claim, *claim["checks"]):
            judged.update(verdict="violated", reason="<b>off</b>")

    _, report = make_report("claims.json", violate)
    assert "exact-recovery is violated: &lt;b&gt;off" in report[:500]
    assert "Not drawn" in report


def test_a_missed_target_leads_the_report(make_report):
    def miss(results):
        next(case for case in results["cases"] if case["targets"])["targets"][0]["passed"] = False

    assert "Missed:" in make_report("benchmarks.json", miss)[1][:500]


def benchmarks(*words):
    command = [sys.executable, "-m", "pytest", "benchmarks", "-p", "no:cacheprovider", *words]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)


def test_a_fast_wrong_answer_fails_its_benchmark():
    done = benchmarks("--claims-impl=tests.faults.single_head:transposed", "-x")
    assert (done.returncode, "relative error is" in done.stdout) == (1, True)


def test_an_interrupted_run_keeps_what_it_finished_and_resumes(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os\nfrom attention_claims import reference\n"
        "def learn_single_head(oracle):\n"
        "    if oracle.d > 64: os._exit(9)\n"
        "    return reference.learn_single_head(oracle)\n"
    )
    record = tmp_path / "record.json"
    words = (f"--claims-impl={tmp_path / 'mine.py'}", f"--record={record}")
    assert benchmarks(*words).returncode == 9
    results = json.loads(record.read_text())
    assert (results["incomplete"], [case["queries"] for case in results["cases"]]) == (
        True,
        [1056, 4160],
    )
    assert benchmarks(*words, "--resume", "--co", "-q").stdout.count("single_head-d=") == 2
