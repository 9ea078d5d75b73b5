"""Each wrong implementation is caught by the claim that it names."""

import pytest

from attention_claims.contract.functions import FUNCTIONS
from attention_claims.harness.catalogue import load_catalogue
from tests.conftest import CHECKOUT

from .faults import load_all

FAULTS = load_all()

DIAGNOSES = {
    "transposed": "W is transposed",
    "scaled_by_root_d": "which is √d",
    "doubled": "off by the constant factor 2",
    "positive_pivot": "W has the wrong sign",
    "symmetrised": "v is right but W is wrong",
    "float32_result": "that of float32",
    "float64_inside": "that of float64",
    "cached_by_width": "keeps state between calls",
    "labels_by_sorting": "mixed up across columns",
    "pads_to_max_heads": "max_heads is only a bound",
    "scaled_scores": "divided by √d",
    "averaged_heads": "averaged",
    "odd_part_only": "the feed-forward net",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS, ids=lambda name: f"{FAULTS[name].claim}-catches-{name}")
def test_fault_is_caught(audit, monkeypatch, name):
    fault = FAULTS[name]
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    done = audit(
        fault.spec, f"--claims-id={fault.claim}", "-x", *["--tb=no"] * (name != "cached_by_width")
    )
    claim = done.claim(fault.claim)
    assert (done.status, claim["verdict"] in ("violated", "error")) == (1, True)
    # A slip in the faulty code itself would be caught too, and would show nothing.
    assert not any(slip in claim["reason"] for slip in ("TypeError", "NameError", "check itself"))
    if name in DIAGNOSES:
        assert DIAGNOSES[name] in next(filter(None, (c["diagnosis"] for c in claim["checks"])))


def test_every_function_and_every_judging_claim_has_a_fault():
    assert {fault.function for fault in FAULTS.values()} == set(FUNCTIONS)
    judging = {key for key, entry in load_catalogue().items() if entry.functions}
    assert {fault.claim for fault in FAULTS.values()} == judging
