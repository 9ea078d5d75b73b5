"""`attention-claims check`, on the real claims."""

import pytest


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
