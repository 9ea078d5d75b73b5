"""Programs and claims that were written against a release still run."""

import re
import runpy
import shutil
from importlib import import_module

import pytest

from tests.conftest import needs, needs_torch
from tests.processes import run_module

WITH_TORCH = [needs_torch, pytest.mark.slow]


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("files/readme", r"\)\) 6"),
        ("files/auditing", "{'relative error': 1.0,"),
        ("files/inspecting", "^differs"),
        pytest.param("files/recovering", "^4 ", marks=WITH_TORCH),
        ("files-0.2/readme", r"\)\) 6"),
        ("files-0.2/procedures", "^$"),
        pytest.param("files-0.2/inspecting", "^differs", marks=WITH_TORCH),
        pytest.param("files-0.2/recovering", r"^4 .*\n4 ", marks=WITH_TORCH),
    ],
)
def test_the_examples_of_the_docs_run(released, tmp_path, monkeypatch, capsys, page, printed):
    released("files/starter.py.txt", "mine.py")
    released("files/saved-instance.json", "failures/exact-recovery.count-and-length.json")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    runpy.run_path(str(released(f"{page}.py.txt", "example.py")))  # torch needs a str in __file__
    assert re.search(printed, capsys.readouterr().out)


@pytest.mark.parametrize("folder", ["files", "files-0.2"])
def test_the_example_claim_runs_in_a_folder_of_claims_and_from_outside(
    released, audit, tmp_path, folder
):
    released("files/conftest.py.txt", "claims/conftest.py").with_name("__init__.py").touch()
    released(f"{folder}/adding-a-claim.py.txt", "claims/test_odd.py")
    done = run_module("pytest", "claims", folder=tmp_path)
    assert (done.status, "1 holds" in done.output) == (0, True), done.output
    done = audit("--claims-dir=claims", "--claims-id=odd-function")
    assert (done.status, done.verdicts) == (0, {"odd-function": "holds"})


def test_the_claim_with_a_learner_of_its_own_judges_it_and_others(released, audit):
    released("files-0.2/test_symmetric_recovery.py.txt", "own/test_symmetric_recovery.py")
    learner = released("files-0.2/symmetric_learner.py.txt", "own/symmetric_learner.py")
    words = "--claims-dir=own", "--claims-id=symmetric-recovery"
    assert audit(*words).verdicts == {"symmetric-recovery": "holds"}
    wrong = learner.read_text(encoding="utf-8").replace("return W, v", "return -W, v")
    assert audit(*words, source=wrong).verdicts == {"symmetric-recovery": "violated"}


@pytest.mark.parametrize(
    "with_coq",
    [False, pytest.param(True, marks=[needs("Coq", shutil.which("coqc")), pytest.mark.slow])],
)
def test_a_claim_that_uses_every_name_passes_its_baseline(released, audit, monkeypatch, with_coq):
    released("files-0.2/test_every_name.py.txt", "own/test_every_name.py")
    released("files-0.2/every_learner.py.txt", "own/every_learner.py")
    released("files-0.2/every-name-baseline.json.gz", "b.json")
    if not with_coq:
        monkeypatch.setenv("PATH", "")
    done = audit("--claims-dir=own", "--claims-id=every-name", "--claims-baseline=b.json")
    assert (done.status, done.verdicts) == (0, {"every-name": "holds"}), done.output
    checks = done.claim("every-name")["checks"]
    idle = {check["name"] for check in checks if check["verdict"] != "holds"}
    assert idle == ({"not-applicable"} if with_coq else {"not-applicable", "coq"})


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
