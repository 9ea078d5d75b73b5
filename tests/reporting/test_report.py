"""`make report`."""

import json
import re
import shutil

import pytest

from attention_claims.reporting import __main__ as command
from attention_claims.reporting import benchmarks
from attention_claims.reporting.figures import FIGURES
from attention_claims.reporting.markdown import markdown
from attention_claims.reporting.report import APPENDIX
from attention_claims.reporting.sources import Sources
from tests.conftest import CHECKOUT


@pytest.fixture
def results(tmp_path, monkeypatch):
    """A copy of the committed results, in a scratch folder that has an old report."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "REPORT.md").write_text("the old report")
    return shutil.copytree(CHECKOUT / "docs" / "results", tmp_path / "results")


@pytest.fixture
def make_report(results, tmp_path, monkeypatch):
    """Rebuild both pages after `edit` has changed one file. Drawing is slow, so little is drawn."""
    monkeypatch.setattr(command, "FIGURES", {"precision": FIGURES["precision"]})
    monkeypatch.setattr(command, "image", lambda canvas: b"")

    def run(name="claims.json", edit=lambda content: None):
        content = json.loads((results / name).read_text())
        (results / name).write_text(edit(content) or json.dumps(content))
        command.main(["results"])
        return [(tmp_path / page).read_text(encoding="utf-8") for page in ("REPORT.md", APPENDIX)]

    return run


@pytest.mark.slow
def test_the_committed_pages_are_what_the_results_give():
    files = command.build(CHECKOUT / "docs" / "results")
    for page in ("REPORT.md", APPENDIX):
        assert files[page] == (CHECKOUT / page).read_text(encoding="utf-8"), "run `make report`"
    drawn = {CHECKOUT / path for path in files if path.endswith(".png")}
    assert drawn == set(CHECKOUT.glob("docs/figures/*.png"))
    assert len(drawn) == files["REPORT.md"].count("![") == len(FIGURES)


def spoil_a_series(results):
    for check in results["claims"][1]["checks"]:
        check["series"] = {name: [{}] for name in check["series"]}


def first_sweep(run):
    return next(case for case in run["cases"] if "sweep" in case)


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("claims.json", lambda r: "{", "not valid JSON"),
        ("claims.json", lambda r: r.update(format=2), "format 2"),
        ("claims.json", lambda r: r.update(incomplete=True), "incomplete"),
        ("claims.json", lambda r: r["claims"][1].update(checks=None), r"claims\[1\].checks"),
        ("benchmarks.json", lambda r: r.update(incomplete=True), "incomplete"),
        ("benchmarks.json", lambda r: r.update(timed=False), "untimed"),
        ("benchmarks.json", lambda r: first_sweep(r).update(seconds=-1), ">= 0"),
        ("benchmarks.json", lambda r: first_sweep(r)["sweep"].update(value=0), ">= 1"),
        ("claims.json", spoil_a_series, "malformed"),
    ],
)
def test_bad_results_leave_the_old_report(make_report, tmp_path, name, edit, cause):
    with pytest.raises(SystemExit, match=f"{name.removesuffix('.json')}.*{cause}"):
        make_report(name, edit)
    assert (tmp_path / "REPORT.md").read_text() == "the old report"
    assert not (tmp_path / "docs").exists()


def test_a_violated_claim_leads_the_report(make_report):
    def violate(results):
        claim = results["claims"][1]
        for judged in (claim, *claim["checks"]):
            judged.update(verdict="violated", reason="<b>off</b>")

    report, _ = make_report("claims.json", violate)
    assert "exact-recovery is violated: &lt;b&gt;off" in report[:500]
    assert "Not drawn" in report


def test_a_missed_target_leads_the_report(make_report):
    def miss(results):
        next(case for case in results["cases"] if case["targets"])["targets"][0]["passed"] = False

    assert "Missed:" in make_report("benchmarks.json", miss)[0][:500]


def test_an_unchecked_proof_is_not_reported_as_proved(make_report):
    def without_coq(results):
        for claim in results["claims"]:
            claim.update(proof="not-checked")

    report, _ = make_report("claims.json", without_coq)
    assert "0 are proved" in report[:200]
    assert "were not checked" in report[:300]


def test_coqs_theorems_are_counted_apart_from_sympys_identities(make_report):
    def few(results):
        claim = results["claims"][0]
        check = claim["checks"][0] | {"verdict": "holds"}
        kinds = [("formal", ["P", "Q"]), ("formal", ["Q", "R"]), ("formal", []), ("symbolic", [])]
        checks = [check | {"evidence": kind, "theorems": theorems} for kind, theorems in kinds]
        checks.append(checks[0] | {"verdict": "undecided", "theorems": ["S"]})
        results["claims"] = [claim | {"checks": checks}]

    report, _ = make_report("claims.json", few)
    assert re.findall(r"\| [^|]*(Coq|SymPy)[^|]* \| (\d+) \|", report) == [
        ("Coq", "3"),
        ("SymPy", "1"),
    ]


def test_a_title_alone_decides_where_a_studys_table_goes(make_report, results):
    captions = {"Summary, brief": "", "Summary, wordy": "word " * 5000, "Details": ""}
    tables = [{"title": k, "caption": v, "rows": [{"n": 1}] * 9} for k, v in captions.items()]
    (results / "audit-more.json").write_text(json.dumps({"format": 1, "tables": tables}))
    report, appendix = make_report()
    found = [(f"### {title}\n" in report, f"### {title}\n" in appendix) for title in captions]
    assert found == [(True, False), (True, False), (False, True)]


def test_every_table_is_on_one_page(make_report, results):
    pages, sources = "".join(make_report()), Sources.read(results)
    tables = [*benchmarks.tables(sources.benchmarks), *sources.audits, *sources.hunts]
    assert {pages.count(f"### {markdown(table.title)}\n") for table in tables} == {1}


def test_a_hunt_is_never_shown_as_a_proof(make_report, results):
    assert "A hunt that finds no violation is no proof" in make_report()[0]
    (results / "audit-hunts.json").unlink()
    assert "No hunt for a worst case is recorded" in make_report()[0]


def test_each_check_of_a_theorem_keeps_its_own_evidence(make_report):
    def derived(results):
        check = results["claims"][0]["checks"][0]
        results["claims"][0]["checks"] = [
            check | {"name": f"law[{name}]", "statement": f"It holds. {name}.", "evidence": kind}
            for name, kind in (("typical", "property"), ("precise", "precision"))
        ]

    _, appendix = make_report("claims.json", derived)
    assert r"| law\[typical\] | It holds. typical. | test: property |" in appendix
    assert r"| law\[precise\] | precise. | test: precision |" in appendix


def test_a_further_run_is_shown_but_no_case_twice(make_report, results):
    run = json.loads((results / "benchmarks.json").read_text())

    table = {"title": "A study", "caption": "Afresh.", "rows": [{"n": 1}]}
    run["cases"] = [{"id": "study", "outcome": "passed", "targets": [], "tables": [table]}]
    (results / "benchmarks-new.json").write_text(json.dumps(run))
    report, appendix = make_report()
    assert ("Afresh." in appendix, "benchmarks-new.json" in report) == (True, True)
    assert "Afresh." not in report
    (results / "benchmarks-twice.json").write_text(json.dumps(run))
    with pytest.raises(SystemExit, match="both have the case study"):
        make_report()
