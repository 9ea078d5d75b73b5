"""Coq in the claims: what counts as proved, and what happens without it."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.conftest import CHECKOUT, needs
from tests.processes import run_module

needs_coq = needs("coqc", shutil.which("coqc"))
FORMAL = ("--claims-id=noisy-recovery", "-k", "test_theorem or algebra")


@pytest.mark.slow
@needs_coq
def test_the_proof_is_computed(audit):
    done = audit("-k", "test_theorem or expected_ratio", "-v", "--claims-require-proofs")
    proofs = {claim["id"]: claim["proof"] for claim in done.results["claims"]}
    assert (proofs["exact-recovery"], proofs["noisy-recovery"]) == ("proved", "proved")
    assert (proofs["low-rank-recovery"], proofs["rop-recovery"]) == ("conditional", "none")
    assert "forall W v, nonzero d v" in done.output
    assert "no proof of exact-recovery, multi-head-recovery: they were not run" in done.output


@pytest.mark.slow
def test_without_coq_nothing_is_proved_and_nothing_fails(audit, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    done = audit(
        "--claims-id=canonical-form", "--claims-baseline", CHECKOUT / ".ci" / "baseline.json"
    )
    assert (done.status, done.claim("canonical-form")["proof"]) == (0, "not-checked")
    assert done.output.count("Proofs not checked") == 1
    assert audit(*FORMAL, "--claims-require-proofs").status == 1


def test_an_audit_never_starts_coq(audit, monkeypatch, tmp_path):
    (coqc := tmp_path / "coqc").write_text("#!/bin/sh\ntouch started\n")
    coqc.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    done = audit(
        "--claims-id=noisy-recovery", source="from attention_claims.reference import learn_noisy"
    )
    assert (done.status, done.claim("noisy-recovery")["proof"]) == (0, "not-checked")
    assert not (tmp_path / "started").exists()


@needs_coq
def test_changing_our_constant_alone_turns_the_claim_red(tmp_path):
    claim = (
        shutil.copytree(CHECKOUT / "claims", tmp_path / "claims")
        / "single_head"
        / "test_noisy_recovery.py"
    )
    claim.write_text(claim.read_text("utf-8").replace("CONSTANT = 80", "CONSTANT = 16"), "utf-8")
    done = run_module("pytest", "claims", *FORMAL, folder=tmp_path)
    assert "not so: Coq's statement has our constant" in done.output
    assert "not so: half of ε_W suffices" in done.output


@needs_coq
def test_a_false_constant_is_not_shown_as_proved(audit):
    done = audit("--claims-id=clipped-logit", "--claims-set=lipschitz=4.2", "-k", "test_theorem")
    claim = done.claim("clipped-logit")
    assert (claim["verdict"], claim["proof"]) == ("violated", "none")
