"""`attention-claims check`, on the real claims."""

import pytest

from attention_claims.contract.functions import FUNCTIONS
from attention_claims.harness.catalogue import load_catalogue
from tests.conftest import CHECKOUT, needs_torch


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--claims-id=exact-recover"], "did you mean exact-recovery?). Valid claims: two-token"),
        (["--claims-profile=fast"], "Valid profiles: quick, default, thorough"),
        (["--claims-id=clipped-logit", "--claims-set=d=3"], "Valid settings: lipschitz"),
        (["--claims-set=d"], "needs NAME=VALUE"),
        (["--claims-id=exact-recovery", "--claims-set=d=1000000"], "from 1 to 128"),
        (["--claims-set=lipschitz=nan"], "must be a number"),
        (["--claims-id=noisy-recovery", "--claims-set=norm_bound=1"], "assumes B ≥ 2"),
        (["--claims-id=noisy-recovery", "--claims-set=margin=0.9"], "at most 1/√d"),
        (["--claims-id=rop-recovery", "--claims-set=d=8"], "must be below d²"),
        (["--claims-timeout=0"], "must be above 0"),
        (["-q", "mine.py"], "mine.py must come first"),
    ],
)
def test_usage_errors(audit, words, message):
    done = audit(*words)
    assert (done.status, done.results) == (4, None)
    assert message in done.output
    assert "Traceback" not in done.output


def test_a_constant_below_the_sharp_one_is_violated(audit):
    done = audit("--claims-id=clipped-logit", "--claims-set=lipschitz=4.25")
    assert (done.status, done.verdicts) == (1, {"clipped-logit": "violated"})
    assert "counterexample: α = 0.377" in done.output
    assert audit("--claims-id=clipped-logit", "--claims-set=lipschitz=4.26").status == 0


def test_the_users_folder_neither_matters_nor_changes(audit, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\npython_files = nothing\naddopts = -k nothing\n")
    (tmp_path / "conftest.py").write_text("raise SystemExit")
    done = audit("--claims-id=clipped-logit", "-v")
    assert (done.status, done.verdicts) == (0, {"clipped-logit": "holds"})
    assert {p.name for p in tmp_path.iterdir()} == {"pytest.ini", "conftest.py", "results.json"}
    assert max(map(len, done.output.partition("= claims =")[2].splitlines())) <= 100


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
