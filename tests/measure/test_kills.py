"""The mutation study's cache."""

from tests.measure.kills import Kills


def test_an_edit_to_a_claim_forgets_the_kills(tmp_path):
    (claim := tmp_path / "claims" / "test_one.py").parent.mkdir()
    claim.write_text("strict")

    def kills():
        return Kills(tmp_path / "kills.json", tmp_path, ["claims"])

    kills().add("mutant")
    assert ("mutant" in kills(), "another" in kills()) == (True, False)
    claim.write_text("lenient")
    assert "mutant" not in kills()
