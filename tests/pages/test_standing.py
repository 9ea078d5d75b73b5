"""A page says "proved" only of the statements that Coq accepted, and computes what they rest on."""

from msgspec.structs import replace

from attention_claims.harness.checking.prover import statements_of
from attention_claims.pages.book import Book
from attention_claims.pages.evidence import how_far, tightness
from attention_claims.pages.proofs import Standing, standing
from attention_claims.results.records import Observation
from attention_claims.results.verdicts import Proof
from tests.measure.hunts import states_an_inequality


def recorded(book, claim, proof=Proof.PROVED, **changes):
    result = book.results.claim(claim)
    return replace(result, proof=proof, checks=[replace(result.checks[0], **changes)])


def test_proved_needs_a_run_that_accepted_todays_statements(book):
    entry = book.entries["exact-recovery"]
    texts = [statement.text for statement in statements_of(entry)]
    older = [text.replace("d + d^2", "d^2") for text in texts]

    def after(proof, theorems):
        return standing(entry, recorded(book, "exact-recovery", proof, theorems=theorems))

    assert after(Proof.PROVED, texts) is Standing.PROVED
    assert after(Proof.PROVED, older) is Standing.UNCHECKED
    assert after(Proof.NOT_CHECKED, texts) is Standing.UNCHECKED
    assert after(Proof.NONE, texts) is Standing.UNCHECKED
    assert standing(entry, None) is Standing.UNCHECKED


def test_a_condition_shows(book):
    entry = book.entries["transformer-recovery"]
    texts = [statement.text for statement in statements_of(entry)]
    assert standing(entry, recorded(book, entry.claim.id, theorems=texts)) is Standing.CONDITIONAL


def test_no_record_proves_a_claim_that_has_no_theorem(book):
    entry = book.entries["multi-head-saturation"]
    assert standing(entry, recorded(book, entry.claim.id)) is Standing.TESTED


def test_what_rests_on_what(book):
    assert book.rests_on["two-token-identity"] == []
    assert book.rests_on["exact-recovery"] == ["two-token-identity"]  # through the proof alone
    assert "clipped-logit" in book.rests_on["noisy-recovery"]
    assert "repeated-token-identity" not in book.rests_on["margin-free-noise"]
    assert "repeated-token-identity" in book.rests_on["canonical-form"]


def test_a_verdict_from_fewer_checks_says_so(book):
    entry, result = book.entries["canonical-form"], recorded(book, "canonical-form")
    every = [replace(result.checks[0], name=check.name) for check in entry.checks]

    def text(checks):
        results = replace(book.results, claims=[replace(result, checks=checks, incomplete=False)])
        return " ".join(how_far(Book(book.entries, results), entry))

    assert "lacks some of the checks" in text(every[1:])
    assert "lacks some of the checks" not in text(every)


def test_the_tightest_case_is_shown(book):
    notes = [Observation("tightest ratio for error in W", share) for share in (0.12, 0.19, 0.03)]
    result = recorded(book, "noisy-recovery", observations=[*notes, Observation("queries", 20)])
    shown = Book(book.entries, replace(book.results, claims=[result]))
    shown.hunted = [{"claim": "sharp-noise", "inequality": "gap", "ratio": "0.5"}]
    _, table = tightness(shown, book.entries["noisy-recovery"])
    assert table.splitlines()[2:] == ["| error in W | 0.19 |"]

    shown.hunted.append({"claim": "noisy-recovery", "inequality": "error in W", "ratio": "0.2512"})
    words, table = tightness(shown, book.entries["noisy-recovery"])
    assert (table.splitlines()[2:], "a hunt" in words) == (["| error in W | 0.25 |"], True)


def test_each_stated_inequality_has_a_recorded_hunt(book):
    stated = {key for key, entry in book.entries.items() if states_an_inequality(entry)}
    assert {row["claim"] for row in book.hunted} == stated, "run `python -m tests.measure.hunts`"
