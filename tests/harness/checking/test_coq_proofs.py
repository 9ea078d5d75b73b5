"""The real proofs: all are accepted, faults in them are caught, and the ties to Python bite."""

import re
import shutil
from fractions import Fraction

import numpy as np
import pytest

from attention_claims.harness.checking import coq
from attention_claims.harness.checking.coq import Status, model_values
from attention_claims.harness.checking.coq.sources import Sources, file_of
from attention_claims.harness.truth import models
from attention_claims.results.environment import cache_folder
from tests.conftest import CHECKOUT
from tests.harness.checking.test_coq_runner import needs_coq


def with_coq(test):
    return needs_coq(pytest.mark.slow(test))


@pytest.fixture(scope="module")
def proofs():
    return coq.build()


@pytest.fixture
def altered(proofs, tmp_path):
    """Build `modules` and what they require with a change, in a copy of the warm cache."""

    def build(modules, changed, *replacements):
        assert proofs.theorem(proofs.names[0]).accepted
        sources = Sources()
        for module in sources.required_by(f"From AttentionClaims Require {modules}."):
            text = sources.texts[module]
            for old, new in replacements if file_of(module) == f"{changed}.v" else ():
                assert text.count(old) == 1
                text = text.replace(old, new)
            (tmp_path / file_of(module)).write_text(text, encoding="utf-8")
        cache = tmp_path / "cache"
        if cache_folder("coq").is_dir():
            shutil.copytree(cache_folder("coq"), cache)
        return coq.build(tmp_path, cache)

    return build


def test_the_manual_names_every_theorem_and_no_other(proofs):
    page = (CHECKOUT / "docs" / "proofs.md").read_text(encoding="utf-8")
    named = set(re.findall(r"^\|.*", page, re.MULTILINE))
    named = {name for row in named for name in re.findall(r"`([a-z]+_\w+)`", row)}
    assert set(proofs.names) <= named
    everything = "".join(Sources().texts.values())
    assert [name for name in named if not re.search(rf"\b{name}\b", everything)] == []


def test_every_statement_names_a_claim(proofs):
    statements = map(proofs.statement, proofs.names)
    assert [s.name for s in statements if bool(s.claim) == bool(s.side_result_of)] == []


@with_coq
def test_every_theorem_is_accepted(proofs):
    assert [theorem for theorem in map(proofs.theorem, proofs.names) if not theorem.accepted] == []


@with_coq
def test_a_false_constant_is_rejected_and_changes_what_is_read(altered):
    """4.25 is just below the sharp constant."""
    proofs = altered("ClippedLogit Quantities", "Specification", ("<= 5 * Rabs", "<= 17/4 * Rabs"))
    assert "rejects ClippedLogit.v" in proofs.theorem("clipped_logit").reason
    assert proofs.theorem("two_token_identity").accepted
    assert coq.read_quantities(proofs, "clipped_logit") == {"constant": Fraction(17, 4)}


@with_coq
def test_an_admitted_lemma_and_a_new_axiom_stand_out_from_those_of_the_reals(altered):
    proofs = altered(
        "Decoding",
        "Decoding",
        ("Proof. intros [_ Each] p. rewrite Forall_forall in Each. apply Each. Qed.", "Admitted."),
        ("Definition positive", "Axiom obvious : forall n, (n <= n)%nat.\nDefinition positive"),
        ("  intros H pairs others", "  pose proof obvious as Obvious. intros H pairs others"),
    )
    theorem = proofs.theorem("samples_determine_decoding")
    assert theorem.status is Status.ASSUMED
    refused = set(theorem.reason.partition(": ")[2].split("; "))
    assert refused == {"Decoding.decodable_positive", "Decoding.obvious"}


@with_coq
def test_quantities_are_those_of_the_statement(proofs):
    sizes = {"d": 2, "B": 10, "nu": 0.5, "eps_W": 0.25, "eps_v": Fraction(1, 10)}
    read = coq.read_quantities(proofs, "margin_free_noise", **sizes)
    assert read.pop("tolerance") == pytest.approx(0.5 * 0.25 / (160 * 100 * 2**1.5), rel=1e-14)
    assert read == {"queries": 8, "tokens": 2, "radius": 1, "constant": 160}
    assert "tolerance" not in coq.read_quantities(proofs, "noisy_recovery", d=np.int64(2))
    assert coq.read_quantities(proofs, "orthogonal_heads", dimensions=[3, 2])["queries"] == 18
    assert coq.read_quantities(proofs, "multi_head_recovery", d=128, H=8)["queries"] == 524_273
    with pytest.raises(coq.ProofError, match="cannot read exact_recovery at width=3"):
        coq.read_quantities(proofs, "exact_recovery", width=3)


@with_coq
@pytest.mark.parametrize(
    ("name", "sizes", "quantities"),
    [
        ("noisy_recovery_swapped", {"d": 2}, {"queries": 6, "constant": 80}),
        ("sharp_noise", {"d": 2}, {"queries": 7, "constant": 400}),
        ("sharp_noise_lower_bound", {"B": 6, "nu": 1, "eps_W": 0.25}, {"tolerance": 0.125}),
        ("label_recovery", {"d": 2, "k": 5}, {"queries": 32, "tokens": 2}),
        ("label_recovery_within_cap", {"d": 2, "n": 5}, {"queries": 180, "tokens": 2}),
    ],
)
def test_quantities_are_read_from_each_shape_of_statement(proofs, name, sizes, quantities):
    assert quantities.items() <= coq.read_quantities(proofs, name, **sizes).items()


@with_coq
@pytest.mark.parametrize("draw", [model_values.multi_head_values, model_values.transformer_values])
def test_the_models_agree_until_one_side_changes(proofs, monkeypatch, draw):
    values = draw(proofs, np.random.default_rng(0))
    assert [value.in_python for value in values] == [value.in_coq for value in values]
    # The values are below 100, and take some tens of roundings.
    assert all(abs(value.in_float64 - value.in_coq) <= 1e-12 for value in values)

    honest = models.PreciseHeads
    monkeypatch.setattr(models, "PreciseHeads", lambda W, *rest: honest(W.mT, *rest))
    assert any(value.in_python != value.in_coq for value in draw(proofs, np.random.default_rng(0)))
