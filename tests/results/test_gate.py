"""The gate: it fails on what got worse, and on nothing else."""

import copy
import gzip
import json
from xml.etree import ElementTree

import msgspec
import pytest
from msgspec.structs import replace

from attention_claims.results.files import ResultsError, read_record
from attention_claims.results.gate import compare, read_baseline
from attention_claims.results.records import Observation, Results
from attention_claims.results.renames import FIGURES, with_current_checks
from attention_claims.results.verdicts import Verdict
from tests.conftest import CHECKOUT

COMMITTED = CHECKOUT / ".ci" / "baseline.json"
ONE = ("--claims-id=exact-recovery", "--claims-profile=quick", "--tb=no")
RIGHT = """
from attention_claims.reference import learn_single_head as learn
def learn_single_head(oracle, **arguments):
    return learn(oracle, **arguments)
"""
WRONG = """
from attention_claims.reference import learn_single_head as learn
def learn_single_head(oracle):
    W, v = learn(oracle)
    return (W if oracle.d < 17 else W.T), v
"""


def released(folder):
    packed = CHECKOUT / "tests" / "release" / folder / "reference-baseline.json.gz"
    return msgspec.json.decode(gzip.decompress(packed.read_bytes()), type=Results)


@pytest.fixture
def baseline():
    """That of release 0.2, whose names will never change."""
    return released("files-0.2")


def scaled(results, claim_id, name, factor):
    changed = copy.deepcopy(results)
    (claim,) = (claim for claim in changed.claims if claim.id == claim_id)
    for observation in (o for check in claim.checks for o in check.observations):
        if observation.name == name and not isinstance(observation.value, str):
            observation.value *= factor
    return changed


@pytest.mark.parametrize(
    ("claim", "name", "factor", "kinds"),
    [
        ("exact-recovery", "queries", 1.03, {"WORSE"}),
        ("exact-recovery", "queries", 0.9, {"better"}),
        ("transformer-recovery", "queries", 1, set()),
        ("label-recovery", "queries", 1.4, set()),
        ("label-recovery", "queries", 1.6, {"WORSE"}),
        ("exact-recovery", "relative error", 50, set()),
        ("exact-recovery", "relative error", 1e4, {"WORSE"}),
    ],
)
def test_figures(baseline, claim, name, factor, kinds):
    changes = compare(baseline, scaled(baseline, claim, name, factor), left_out=())
    assert {change.kind for change in changes} == kinds


def test_a_missing_or_partial_claim_is_worse_unless_it_was_not_selected(baseline):
    now = copy.deepcopy(baseline)
    gone = now.claims.pop().id
    assert [(c.kind, c.now) for c in compare(baseline, now, ())] == [("WORSE", "missing")]
    now.claims[0].incomplete = True
    assert [c.kind for c in compare(baseline, now, {gone})] == ["WORSE", "left out"]


@pytest.mark.parametrize(
    ("verdict", "error", "kinds"),
    [
        ("violated", 2e-7, {"known"}),
        ("violated", 1.0, {"known", "WORSE"}),
        ("error", 1e-7, {"WORSE"}),
        ("not-applicable", 1e-7, {"WORSE"}),
        ("holds", 1e-15, {"better"}),
    ],
)
def test_a_known_failure_may_not_get_worse_or_be_switched_off(baseline, verdict, error, kinds):
    def run(verdict, error):
        claim, verdict = baseline.claims[0], Verdict(verdict)
        seen = Observation("error", error, "<=", 1e-9, verdict == "holds", digits=0)
        check = replace(
            claim.checks[-1], subject="implementation", verdict=verdict, observations=[seen]
        )
        return replace(
            baseline, audit=True, claims=[replace(claim, verdict=verdict, checks=[check])]
        )

    assert {c.kind for c in compare(run("violated", 1e-7), run(verdict, error), ())} == kinds


@pytest.mark.slow
def test_known_failures_pass_and_new_ones_fail(audit, tmp_path):
    def gate(source, *words):
        return audit(*ONE, "--claims-baseline=my baseline.json", *words, source=source)

    def keep():
        (tmp_path / "results.json").replace(tmp_path / "my baseline.json")

    assert audit(*ONE, source=WRONG).status == 1
    keep()
    known = gate(WRONG, "--junitxml=junit.xml", "--claims-markdown=summary.md")
    assert (known.status, known.verdicts) == (0, {"exact-recovery": "violated"})
    assert ElementTree.parse(tmp_path / "junit.xml").find("testsuite").get("failures") == "0"
    assert "1 known failures" in (tmp_path / "summary.md").read_text()
    assert gate(WRONG.replace("< 17", "< 5")).status == 1
    assert gate("attention = len").status == 1
    assert audit(*ONE, "--claims-baseline=my baseline.json").status == 4  # no implementation named

    mended = gate(f"{RIGHT}\nARBITRARY_PRECISION = True")
    assert (mended.status, "violated -> holds" in mended.output) == (0, True)
    keep()
    coarser = gate(RIGHT)
    assert (coarser.status, "holds -> not-applicable" in coarser.output) == (1, True)


@pytest.mark.slow
def test_the_error_of_a_known_failure_is_watched(audit, tmp_path):
    off = WRONG.replace("(W if oracle.d < 17 else W.T)", "W * (1 + 1e-7)")
    (tmp_path / "b.json").write_text(json.dumps(audit(*ONE, source=off).results))
    done = audit(*ONE, "--claims-baseline=b.json", source=off.replace("1e-7", "1e-2"))
    assert "guarantee[typical]: relative error: 1e-7 -> 0.01" in done.output


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_baseline_as_windows_saves_it(tmp_path, encoding):
    text = "\n" + COMMITTED.read_text() + "\n\n"
    (path := tmp_path / "b.json").write_text(text, encoding=encoding, newline="\r\n")
    assert read_baseline(path, 0, "default", {}) == read_baseline(COMMITTED, 0, "default", {})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 3}, "seed 3, but this run has 0"),
        ({"profile": "quick"}, "profile quick"),
        ({"incomplete": True}, "incomplete"),
        ({"format": 2}, "format 2.*upgrade"),
        ({"claims": [{"id": "x", "verdict": "fine"}]}, r"'fine'.*claims\[0\].verdict"),
        ({}, "exact-recovery's d 6, but this run has 7"),
    ],
)
def test_a_baseline_that_cannot_be_compared_is_refused(tmp_path, change, cause):
    (path := tmp_path / "b.json").write_text(json.dumps(json.loads(COMMITTED.read_text()) | change))
    with pytest.raises(ResultsError, match=f"b.json.*{cause}"):
        read_baseline(path, 0, "default", {"exact-recovery": {"d": 7}})


def observed(results, claim_id, check, name):
    (found,) = (c for c in results.claim(claim_id).checks if c.name == check)
    return next(o for o in found.observations if o.name == name)


ERROR = "exact-recovery", "count-and-length", "relative error"
SUCCESSES = "rop-recovery", "success-rate[rank-1]", "successes (of 16)"
QUERIES = "exact-recovery", "count-and-length", "queries"
STEPS = "noisy-recovery", "proof-steps", "|α̂ − α|"


@pytest.mark.parametrize(
    ("where", "edit", "told"),
    [
        (ERROR, {"bound": 1e-8, "bounds": [1e-8]}, "bound loosened"),
        (ERROR, {"bounds": [1e-9, 1e-3]}, "bound loosened"),
        (ERROR, {"bound": 1e-10, "bounds": [1e-10]}, None),
        (ERROR, {"bound": 1e-9 * (1 + 1e-15), "bounds": [1e-9 * (1 + 1e-15)]}, None),
        (ERROR, {"name": "error"}, "missing"),
        (ERROR, {"bound": None, "relation": None, "passed": None}, "unchecked"),
        (SUCCESSES, {"bound": 8, "bounds": [8]}, "bound loosened"),
        (SUCCESSES, {"bound": 14, "bounds": [14]}, None),
        (
            ("exact-recovery", "is-reliable", "relative error of a success"),
            {"bound": 1, "bounds": [1]},
            "bound loosened",
        ),
        (
            ("exact-recovery", "search-for-a-wrong-head", "counterexamples found"),
            {"bounds": [1]},
            "bound loosened",
        ),
        (QUERIES, {"relation": "<="}, "relation"),
        (QUERIES, {"value": 43, "bound": 43}, "bound loosened"),
    ],
)
def test_a_check_that_asks_less_is_worse(baseline, where, edit, told):
    now = copy.deepcopy(baseline)
    for key, value in edit.items():
        setattr(observed(now, *where), key, value)
    changes = [str(change) for change in compare(baseline, now, ()) if change.is_worse]
    assert [told in change for change in changes] == [True] * bool(told)


def test_another_case_may_be_the_worst_one(baseline):
    now = copy.deepcopy(baseline)
    steps = observed(now, *STEPS)
    for bound in steps.bounds:
        steps.bound = bound
        assert compare(baseline, now, ()) == []


def test_a_deleted_check_is_worse(baseline):
    now = copy.deepcopy(baseline)
    gone = now.claim("exact-recovery").checks.pop().name
    assert [(c.kind, c.what, c.now) for c in compare(baseline, now, ())] == [
        ("WORSE", gone, "deleted")
    ]


def test_each_renamed_figure_is_needed_and_leads_to_a_figure(baseline):
    first = released("files")
    assert not [change for change in compare(first, baseline, ()) if change.is_worse]
    names = [o.name for claim in first.claims for c in claim.checks for o in c.observations]
    assert all(any(name.startswith(then) for name in names) for then in FIGURES)


@pytest.mark.parametrize("folder", ["files", "files-0.2"])
def test_todays_baseline_is_no_worse_than_a_released_one(folder):
    changes = compare(with_current_checks(released(folder)), read_record(COMMITTED, Results), ())
    assert [f"{change.claim}: {change}" for change in changes if change.is_worse] == []


def test_a_gate_that_alone_fails_shows_in_junit_and_in_last_failed(audit, tmp_path):
    words = ("--claims-id=unbounded-tokens", "--claims-baseline=b.json", "--junitxml=junit.xml")
    before = audit(words[0]).results

    def failures():
        return ElementTree.parse(tmp_path / "junit.xml").find("testsuite").get("failures")

    checks = before["claims"][0]["checks"]
    checks.append(checks[-1] | {"name": "since-deleted"})
    (tmp_path / "b.json").write_text(json.dumps(before))
    assert (audit(*words).status, failures()) == (1, "1")

    checks[-2]["observations"] = [{"name": "since renamed", "value": 1}]
    (tmp_path / "b.json").write_text(json.dumps(before))
    assert (audit(*words).status, failures()) == (1, "1")
    assert [c["name"] for c in audit(words[0], "--lf").claim("unbounded-tokens")["checks"]] == [
        checks[-2]["name"]
    ]


def test_the_reference_in_the_place_of_a_function_that_is_gone_is_worse(baseline):
    before, now = (replace(baseline, audit=True, borrowed=names) for names in ([], ["learn_noisy"]))
    assert [(c.kind, c.claim) for c in compare(before, now, ())] == [("WORSE", "noisy-recovery")]
    assert compare(now, now, ()) == compare(replace(before, borrowed=None), now, ()) == []


@pytest.mark.parametrize(("passed", "kinds"), [(True, []), (False, ["WORSE"])])
def test_a_released_verdict_at_settings_that_are_now_outside(baseline, passed, kinds):
    now = copy.deepcopy(baseline)
    observed(now, *SUCCESSES).passed = passed
    claim = now.claim("rop-recovery")
    (check,) = (check for check in claim.checks if check.name == SUCCESSES[1])
    check.outside, check.verdict, claim.verdict = True, *[Verdict.NOT_APPLICABLE] * 2
    assert [change.kind for change in compare(baseline, now, ())] == kinds
