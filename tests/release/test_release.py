"""What users wrote and stored with release 0.1 (commit 88b8025) still works.

`files/` holds what that commit shipped or wrote, byte for byte. Never edit or regenerate it.
"""

import gzip
import json
import runpy
import shlex
from importlib import import_module
from pathlib import Path

import msgspec
import pytest

from attention_claims import load_instance, reference
from attention_claims.harness.catalogue import load_catalogue
from attention_claims.results.files import read_record
from attention_claims.results.records import Results
from tests.conftest import needs_node, needs_torch
from tests.processes import run_module

FILES = Path(__file__).with_name("files")


@pytest.fixture
def released(tmp_path):
    """Put a released file in the user's folder."""

    def put(name, target):
        data = (FILES / name).read_bytes()
        (path := tmp_path / target).parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.decompress(data) if name.endswith(".gz") else data)
        return path

    return put


@pytest.mark.parametrize("name", ["reference-baseline.json.gz", "audit-baseline.json.gz"])
def test_results_open_whole(released, name):
    path = released(name, "baseline.json")
    stored, read = json.loads(path.read_bytes()), msgspec.to_builtins(read_record(path, Results))

    def is_within(then, now):
        if isinstance(then, dict):
            return all(is_within(then[key], now[key]) for key in then)
        if isinstance(then, list):
            return len(then) == len(now) and all(map(is_within, then, now))
        return (then, type(then)) == (now, type(now))

    assert is_within(stored, read)


def test_every_claim_check_and_setting_is_still_there(released):
    catalogue = load_catalogue()
    for claim in read_record(released("reference-baseline.json.gz", "b.json"), Results).claims:
        entry = catalogue[claim.id]
        assert {check.check for check in claim.checks} <= {check.name for check in entry.checks}
        assert claim.settings == {
            name: entry.claim.settings[name].default for name in claim.settings
        }


def test_the_reference_passes_its_baseline(audit, released):
    """.ci/run does this for every claim, from the wheel."""
    baseline = released("reference-baseline.json.gz", "b.json")
    done = audit("--claims-baseline", baseline, "--claims-id=orthogonal-heads")
    assert (done.status, "0 worse" in done.output) == (0, True)


@needs_node
def test_the_javascript_learner_passes_its_baseline(audit, released):
    command = shlex.join(["node", str(FILES / "learner.js")])
    baseline = released("audit-baseline.json.gz", "b.json")
    done = audit("--claims-command", command, "--claims-baseline", baseline)
    assert (done.status, list(done.verdicts.values()).count("holds")) == (0, 4)


def test_a_saved_instance_still_fails_the_starter_and_passes_the_reference(released):
    saved = load_instance(FILES / "saved-instance.json")
    starter = runpy.run_path(released("starter.py.txt", "mine.py"))["learn_single_head"]
    wrong, right = (saved.errors(saved.call(fn)) for fn in (starter, reference.learn_single_head))
    assert right["relative error"] <= saved.required["relative error"] < wrong["relative error"]


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("readme", ")) 6"),
        ("auditing", "{'relative error': 1.0,"),
        ("inspecting", "differs"),
        pytest.param("recovering", "4 ", marks=[needs_torch, pytest.mark.slow]),
    ],
)
def test_the_examples_of_the_docs_run(released, tmp_path, monkeypatch, capsys, page, printed):
    released("starter.py.txt", "mine.py")
    released("saved-instance.json", "failures/exact-recovery.count-and-length.json")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    runpy.run_path(released(f"{page}.py.txt", "example.py"))
    assert printed in capsys.readouterr().out


def test_the_example_claim_runs_in_a_folder_of_claims_and_from_outside(released, audit, tmp_path):
    released("conftest.py.txt", "claims/conftest.py").with_name("__init__.py").touch()
    released("adding-a-claim.py.txt", "claims/test_odd.py")
    done = run_module("pytest", "claims", folder=tmp_path)
    assert (done.status, "1 holds" in done.output) == (0, True)
    done = audit("--claims-dir=claims", "--claims-id=odd-function")
    assert (done.status, done.verdicts) == (0, {"odd-function": "holds"})


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("cases", "SINGLE_HEAD MULTI_HEAD bounded_matrix on_grid"),
        ("claim", "Claim Evidence Origin Setting check"),
        ("distance", "IN_V IN_W RELATIVE errors head_error relative_error ten_to"),
        ("models", "Attention"),
        ("noise", "SHAPES Noise"),
        ("outcomes", "NotApplicable Undecided"),
    ],
)
def test_what_the_released_claims_imported_is_still_there(module, names):
    assert set(names.split()) <= set(dir(import_module(f"attention_claims.harness.{module}")))


def test_a_claim_may_still_say_objection():
    from attention_claims.harness.claim import Claim, Origin

    assert Claim("x", "", "", Origin.OURS, 1, objection=lambda s: "no").validate(None) == "no"
