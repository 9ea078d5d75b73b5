"""Coq in the claims: what counts as proved, and what happens without it."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from attention_claims.harness.catalogue import load_catalogue
from attention_claims.harness.checking.prover import statements_of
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
    assert (proofs["low-rank-recovery"], proofs["rop-recovery"]) == ("conditional", "conditional")
    assert "forall W v, nonzero d v" in done.output
    told = "no proof of exact-recovery, label-recovery, multi-head-recovery: they were not run"
    assert told in " ".join(done.output.split())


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
    claim.write_text(claim.read_text("utf-8").replace("80", "16"), "utf-8")
    done = run_module("pytest", "claims", *FORMAL, folder=tmp_path)
    assert "not so: Coq's statement has our constant" in done.output
    assert "not so: half of ε_W suffices" in done.output


@needs_coq
def test_a_false_constant_is_not_shown_as_proved(audit):
    done = audit("--claims-id=clipped-logit", "--claims-set=lipschitz=4.2", "-k", "test_theorem")
    claim = done.claim("clipped-logit")
    assert (claim["verdict"], claim["proof"]) == ("violated", "none")


OUTSIDE_CLAIM = """
from contextlib import suppress
from attention_claims.authoring import Claim, Evidence, Origin, check

CLAIM = Claim("{id}", "One query recovers every head.", "mine", Origin.OURS, 900)

@check(Evidence.FORMAL, {options})
def test_theorem(coq, expect):
    "Coq agrees."
    {body}
"""


def own_theorem(name, comment, proof="exact I. Qed."):
    return (
        f"(** {comment} *)\nDefinition {name} : Prop := True.\n"
        f"Theorem {name}_holds : {name}. Proof. {proof}\nDefinition {name}_instance := I.\n"
    )


# By claim id: the arguments of `check`, the check's body, and the label that the claim earns.
OUTSIDE_CLAIMS = {
    "borrows-ours": ("proves_claim=True", "coq.proves('noisy_recovery')", "none"),
    "borrows-given": ("proves_claim=True, given='luck'", "coq.proves('noisy_recovery')", "none"),
    "borrows-a-neighbour": ("proves_claim=True", "coq.proves('whole')", "none"),
    "has-a-side-result": ("proves_claim=True", "coq.proves('aside')", "none"),
    "is-whole": ("", "coq.proves('whole')", "proved"),
    "is-given": ("", "coq.proves('conditional')", "conditional"),
    "adds-a-condition": ("given='luck'", "coq.proves('cautious')", "conditional"),
    "skips-a-part": ("proves_claim=True", "coq.proves('half')", "not-checked"),
    "hides-a-failure": (
        "",
        "expect.equal('one', 1, 1)\n    with suppress(Exception): coq.proves('exact_recovery')",
        "not-checked",
    ),
}
OWN_THEOREMS = [
    own_theorem("whole", "Claim: is-whole"),
    own_theorem("aside", "Side result of: has-a-side-result"),
    own_theorem("conditional", "Claim: is-given Given: a wish"),
    own_theorem("cautious", "Claim: adds-a-condition"),
    own_theorem("half", "Claim: skips-a-part"),
    own_theorem("other_half", "Claim: skips-a-part"),
    own_theorem("exact_recovery", "Claim: hides-a-failure", proof="Admitted."),
]


@pytest.mark.slow
@needs_coq
def test_a_theorem_proves_only_the_claim_that_it_was_stated_for(audit, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (folder / "Mine.v").write_text(f"(* New to the cache: {tmp_path} *)\n" + "".join(OWN_THEOREMS))
    for key, (options, body, _) in OUTSIDE_CLAIMS.items():
        source = OUTSIDE_CLAIM.format(id=key, options=options, body=body)
        (folder / f"test_{key.replace('-', '_')}.py").write_text(source)
    done = audit("--claims-dir", folder, *(f"--claims-id={key}" for key in OUTSIDE_CLAIMS))
    assert done.status == 0
    labels = {claim["id"]: claim["proof"] for claim in done.results["claims"]}
    assert labels == {key: label for key, (*_, label) in OUTSIDE_CLAIMS.items()}
    assert done.claim("is-given")["given"] == "a wish"
    assert "noisy_recovery is a side result here" in done.output
    assert "Coq is compiling Mine.v" in done.output


def test_an_outside_claim_with_one_of_our_ids_has_none_of_our_statements(tmp_path):
    ours = load_catalogue()["exact-recovery"]
    assert [statement.name for statement in statements_of(ours)] == ["exact_recovery"]
    assert statements_of(replace(ours, folder=tmp_path)) == []


@pytest.mark.slow
@needs_coq
def test_the_example_claim_is_proved_by_its_own_file(audit):
    example = CHECKOUT / "examples" / "own_claim"
    done = audit("--claims-dir", example, "--claims-id=symmetric-recovery")
    assert (done.status, done.claim("symmetric-recovery")["proof"]) == (0, "proved")
