"""`--claims-dir`: a user's own claims, beside ours."""

import re
import shlex
import shutil

import pytest

from attention_claims import load_instance, reference
from tests.conftest import CHECKOUT
from tests.processes import run_module

OWN = ("--claims-dir=my claims", "--claims-id=symmetric-recovery")
RIGHT = (CHECKOUT / "examples" / "own_claim" / "symmetric_learner.py").read_text()


@pytest.fixture
def claim(tmp_path):
    others = shutil.ignore_patterns("*averag*", "*biased*")
    folder = shutil.copytree(
        CHECKOUT / "examples" / "own_claim", tmp_path / "my claims", ignore=others
    )
    return folder / "test_symmetric_recovery.py"


@pytest.mark.slow
@pytest.mark.usefixtures("claim")
@pytest.mark.parametrize("words", [[], ["-n", "1"]], ids=["serial", "xdist"])
def test_it_runs_beside_ours_on_its_own_reference(audit, words):
    done = audit(*OWN, "--claims-id=unbounded-tokens", *words)
    assert (done.status, [*done.verdicts.values()]) == (0, ["holds", "holds"])
    assert "queries 20 == 20" in done.output


@pytest.mark.slow
@pytest.mark.usefixtures("claim")
def test_an_audit_enforces_its_limits_and_the_gate_holds_it(audit, tmp_path):
    assert audit(*OWN, source=RIGHT).verdicts == {"symmetric-recovery": "holds"}
    (tmp_path / "results.json").replace(tmp_path / "b.json")
    greedy = "from attention_claims.reference import learn_single_head as learn_symmetric"
    done = audit(*OWN, "--claims-baseline=b.json", source=greedy)
    assert (done.status, "at most 20 are allowed" in done.output) == (1, True)
    dropped = audit(
        "--claims-baseline=b.json",
        "--claims-id=clipped-logit",
        source="from attention_claims.reference import clipped_logit",
    )
    assert (dropped.status, "holds -> missing" in dropped.output) == (1, True)


@pytest.mark.usefixtures("claim")
def test_its_failure_is_diagnosed_saved_and_reproduced(audit, cli):
    done = audit(*OWN, "--claims-save=failures", source=RIGHT.replace("return W", "return 2 * W"))
    assert "off by the constant factor 2" in done.output
    saved = load_instance(re.search(r"load_instance\('(.*)'\)", done.output)[1])
    assert saved.errors(saved.truth[0])["relative error"] == 0
    with pytest.raises(Exception, match="at most 20"):
        saved.call(reference.learn_single_head)
    again = cli(*shlex.split(re.search(r"reproduce +attention-claims (.*)", done.output)[1]))
    assert (again.status, "1 failed" in again.output) == (1, True)


def test_two_folders_may_have_files_of_one_name_and_helpers(audit, claim, tmp_path):
    other = shutil.copytree(claim.parent, tmp_path / "other")
    (other / "names.py").write_text("ID = 'second'")
    text = (
        claim.read_text()
        .replace('"symmetric-recovery"', "ID")
        .replace("CLAIM =", "from .names import ID\nCLAIM =")
    )
    (other / claim.name).write_text(text.replace("learn_symmetric", "learn_other"))
    done = audit(*OWN, "--claims-dir=other", "--claims-id=second", "-k", "not test_theorem")
    assert done.verdicts == {"second": "not-implemented", "symmetric-recovery": "holds"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"symmetric-recovery"', '"exact-recovery"', "duplicate claim id exact-recovery"),
        ('"learn_symmetric"', '"learn_noisy"', "learn_noisy, but that name is taken"),
        ('returns="head"', 'returns="heed"', "must return one of"),
        ("CLAIM =", "CLAIMS =", "must declare CLAIM"),
        ("position=900", "position=1 / 0", "line 14: ZeroDivisionError"),
        ("def test_half", "def half", "would never run"),
        (None, None, "has no claim"),
    ],
)
def test_usage_errors(audit, claim, old, new, message):
    claim.write_text(claim.read_text().replace(old, new)) if old else claim.unlink()
    done = audit(OWN[0])
    assert (done.status, message in done.output, "Traceback" in done.output) == (4, True, False)


def test_plain_pytest_names_the_option(claim, tmp_path):
    done = run_module("pytest", claim, folder=tmp_path)
    assert (done.status, "--claims-dir" in done.output) == (4, True)
