"""Every wrong implementation is caught, by the claim that it names."""

from pathlib import Path

import pytest

from attention_claims.harness.catalogue import load_catalogue
from attention_claims.harness.functions import FUNCTIONS

from .faults import load_all

FAULTS = load_all()


@pytest.mark.parametrize("name", FAULTS, ids=lambda name: f"{FAULTS[name].claim}-catches-{name}")
def test_fault_is_caught(audit, monkeypatch, name):
    fault = FAULTS[name]
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent))
    done = audit(fault.spec, f"--claims-id={fault.claim}", "-x")
    claim = done.claim(fault.claim)
    assert (done.status, claim["verdict"] in ("violated", "error")) == (1, True)
    # A slip in the faulty code itself would be caught too, and would show nothing.
    assert not any(slip in claim["reason"] for slip in ("TypeError", "NameError", "check itself"))


def test_every_function_and_every_judging_claim_has_a_fault():
    assert {fault.function for fault in FAULTS.values()} == set(FUNCTIONS)
    judging = {key for key, entry in load_catalogue().items() if entry.functions}
    assert {fault.claim for fault in FAULTS.values()} == judging
