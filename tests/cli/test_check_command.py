"""`attention-claims check`, on the real claims."""

import os
import subprocess
import sys

import pytest

from attention_claims.contract.functions import FUNCTIONS
from attention_claims.harness.catalogue import load_catalogue
from tests.conftest import CHECKOUT, needs_torch
from tests.processes import run_module


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--claims-id=exact-recover"], "did you mean exact-recovery?). Valid claims: two-token"),
        (["--claims-profile=fast"], "Valid profiles: quick, default, thorough"),
        (["--claims-id=clipped-logit", "--claims-set=d=3"], "Valid settings: lipschitz"),
        (["--claims-set=d"], "needs NAME=VALUE"),
        (["--claims-id=exact-recovery", "--claims-set=d=1000000"], "from 1 to 128"),
        (["--claims-set=lipschitz=nan"], "must be a number"),
        (["--claims-id=noisy-recovery", "--claims-set=norm_bound=0"], "from 0.1 to 10000 (B,"),
        (["--claims-id=noisy-recovery", "--claims-set=margin=0.9"], "at most 1/√d"),
        (["--claims-id=rop-recovery", "--claims-set=d=3", "--claims-set=rank=4"], "at most d"),
        (["--claims-timeout=0"], "must be above 0"),
        (["-q", "mine.py"], "mine.py must come first"),
    ],
)
def test_usage_errors(audit, words, message):
    done = audit(*words)
    assert (done.status, done.results) == (4, None)
    assert message in done.output
    assert "Traceback" not in done.output


@pytest.mark.slow
def test_a_constant_below_the_sharp_one_is_violated(audit):
    done = audit("--claims-id=clipped-logit", "--claims-set=lipschitz=4.25", "-k", "slope")
    assert (done.status, done.verdicts) == (1, {"clipped-logit": "violated"})
    assert "counterexample: α = 0.377" in done.output
    assert (
        audit(
            "--claims-id=clipped-logit", "--claims-set=lipschitz=4.26", "--claims-profile=quick"
        ).status
        == 0
    )


def test_the_users_folder_neither_matters_nor_changes(audit, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\npython_files = nothing\naddopts = -k nothing\n")
    (tmp_path / "conftest.py").write_text("raise SystemExit")
    done = audit("--claims-id=canonical-form", "-v", "--claims-profile=quick")
    assert (done.status, done.verdicts) == (0, {"canonical-form": "holds"})
    assert {p.name for p in tmp_path.iterdir()} == {"pytest.ini", "conftest.py", "results.json"}
    assert max(map(len, done.output.partition("= claims =")[2].splitlines())) <= 100


@pytest.mark.slow
def test_results_depend_on_the_seed_but_not_on_selection_or_xdist(audit):
    def checks(*words):
        done = audit("--claims-profile=quick", "--claims-id=exact-recovery", *words)
        return done.claim("exact-recovery")["checks"]

    alone = checks()
    assert checks("--claims-id=two-token-identity", "-n", "2") == alone
    assert checks("--claims-seed=1") != alone


def test_the_starter_fails_and_is_never_overwritten(cli, audit, tmp_path):
    assert cli("init", "my learner.py").status == 0
    done = audit("my learner.py", "-x")
    assert (done.status, "v is right but W is wrong" in done.output) == (1, True)
    (tmp_path / "my learner.py").write_text("mine")
    assert cli("init", "my learner.py").status == 1
    assert (tmp_path / "my learner.py").read_text() == "mine"


def test_the_textbook_is_audited_as_anyone_else_is(audit):
    done = audit("--textbook", "--claims-id=exact-recovery", "-k", "typical")
    judged = done.results["implementation"], done.results["audit"]
    assert (done.status, *judged) == (0, "attention_claims.reference.textbook", True)
    assert audit("--textbook", source=BAD).status == 4


def test_list_names_every_claim_and_function(cli):
    output = cli("list").output
    assert all(name in output for name in (*load_catalogue(), *FUNCTIONS))


def test_a_near_miss_is_pointed_out_beside_a_real_function(audit):
    source = "from attention_claims.reference import clipped_logit\ndef learn_singlehead(o): pass"
    done = audit("--claims-profile=quick", source=source)
    assert (done.status, done.verdicts["exact-recovery"]) == (0, "not-implemented")
    assert "did you mean learn_single_head?" in done.output


@pytest.mark.slow
def test_the_independent_implementation_passes(audit):
    done = audit(CHECKOUT / "examples" / "independent", "--claims-profile=quick")
    assert (done.status, list(done.verdicts.values()).count("holds")) == (0, 12)


@pytest.mark.slow
@needs_torch
def test_the_torch_adapter_passes(audit):
    done = audit(CHECKOUT / "examples" / "torch_adapter.py", "--claims-profile=quick")
    assert (done.status, list(done.verdicts.values()).count("holds")) == (0, 2)


BAD = "import numpy as np\ndef learn_single_head(oracle, d): return np.eye(d), np.ones(d)"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["-k", "clipped"], 1, "judged nothing of mine.py"),
        (["-k", "nothing_at_all"], 1, "judged nothing of mine.py"),
        (["--claims-id=exact-recovery", "-k", "reference"], 1, "no check that ran judged"),
        (["--deselect=single_head/test_exact_recovery.py"], 1, "was deselected"),
        (["--claims-id=canonical-form"], 1, "no selected claim judges"),
        (["--claims-impl=good.py"], 4, "one implementation, but got 'mine.py' and 'good.py'"),
    ],
)
def test_an_audit_that_judges_nothing_fails(audit, words, status, message):
    done = audit(*words, source=BAD)
    assert (done.status, message in " ".join(done.output.split())) == (status, True)


def test_an_implementation_given_to_pytest_as_a_path_is_refused(tmp_path):
    (tmp_path / "bad.py").write_text(BAD)
    done = run_module("pytest", "claims", tmp_path / "bad.py", folder=CHECKOUT)
    assert (done.status, "give --claims-impl" in done.output) == (4, True)


def test_the_references_functions_are_not_credited_to_the_user(audit):
    source = (
        "from attention_claims.reference import *\ndef learn_singlehead(o): pass\nattention = len"
    )
    done = audit("-k", "two_token and typical", source=source)
    assert {"learn_single_head", "attention"} & set(done.results["borrowed"]) == {
        "learn_single_head"
    }
    assert "are the reference's own" in done.output
    assert done.results["misspelt"] == ["learn_single_head"]
    assert (
        done.output.count("did you mean")
        == done.output.count("did you mean learn_single_head?")
        == 1
    )


def test_a_time_out_on_a_large_case_hides_no_plain_error(audit):
    slow = BAD.replace("return", "time.sleep(99 * (d > 9)); return")
    source = f"import time\nARBITRARY_PRECISION = True\n{slow}"
    done = audit("--claims-timeout=1", "--tb=no", source=source)
    assert done.verdicts["exact-recovery"] == "violated"
    assert "two-token-identity" not in done.output.partition("= claims =")[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "variables", "words"),
    [
        ([], {"PYTHONIOENCODING": "cp1252"}, ["list"]),
        (["-OO"], {"PYTHONIOENCODING": "cp1252"}, ["check", "--claims-id=unbounded-tokens", "-v"]),
    ],
)
def test_an_unusual_python(tmp_path, options, variables, words):
    command = [sys.executable, *options, "-m", "attention_claims.cli", *words]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True)
    assert (done.returncode, b"unbounded-tokens" in done.stdout) == (0, True)


def test_a_failure_is_reported_from_another_drive(tmp_path):
    (tmp_path / "mine.py").write_text("def clipped_logit(alpha): return 0.0")
    (tmp_path / "drives.py").write_text(
        "import ntpath, types\n"
        "from attention_claims.harness.plugin import options\n"
        "relpath = lambda path, start: ntpath.relpath(f'C:{path}', f'D:{start}')\n"
        "options.os = types.SimpleNamespace(path=types.SimpleNamespace(relpath=relpath))\n"
    )
    words = "-o", f"pythonpath={tmp_path}", "-p", "drives", "-p", "no:cacheprovider", "-x"
    words += "--claims-impl=mine.py", "--claims-id=clipped-logit"
    done = run_module("pytest", CHECKOUT / "claims", *words, folder=tmp_path)
    assert f"reproduce  pytest {CHECKOUT / 'claims'} " in done.output
