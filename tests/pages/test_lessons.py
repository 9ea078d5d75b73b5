"""Each claim has a lesson, whose example runs and shows what it says that it shows."""

import re
import subprocess
import sys

import numpy as np
import pytest

from attention_claims.cli import main
from attention_claims.harness.catalogue import load_catalogue
from attention_claims.pages.docstring import parts_of
from attention_claims.pages.lesson import Lesson
from attention_claims.pages.pictures import picture

each_claim = pytest.mark.parametrize("claim", load_catalogue())


def test_every_claim_has_its_parts(book):
    for claim, entry in book.entries.items():
        lesson = Lesson.of(entry)
        assert lesson.title, f"write {lesson.file}"
        assert "## Why it is true" in lesson.text, claim
        assert "## Worked example" in lesson.text, claim
        assert lesson.settings, claim
        assert {"Statement", "Source"} <= parts_of(entry).keys(), claim


def test_no_lesson_says_how_far_a_claim_is_proved(book):
    """That is computed, so prose about it could only go stale."""
    for claim, entry in book.entries.items():
        prose = Lesson.of(entry).text + entry.module.__doc__
        assert not re.search(r"Coq|is proved|tested only", prose), claim


@pytest.mark.parametrize(
    ("claim", "values", "tolerance"),
    [
        ("exact-recovery", {"d": "4", "seed": "5"}, 1e-12),  # rounding
        ("transformer-recovery", {"d": "3"}, 1e-9),  # rounding, through Gaussian probes
        ("low-rank-recovery", {}, 5e-4),  # the page prints three decimals
        ("label-recovery", {"d": "3", "eps": "1e-6"}, 1e-6),  # the claim's own promise
        ("noisy-recovery", {"d": "3", "eps": "0.01"}, 0.01),  # likewise
    ],
)
def test_the_example_finds_its_model(book, claim, values, tolerance):
    lesson = Lesson.of(book.entries[claim]).with_values(values)
    lesson.worked("")
    found = lesson.namespace
    assert len(found["W"]) == int(values.get("d", found["d"]))
    assert np.linalg.norm(found["found_W"] - found["W"]) <= tolerance


def test_the_script_prints_what_the_page_shows(book, capsys):
    claim = "repeated-token-identity"  # this one sets mpmath's precision
    shown = re.findall("```text\n(.*?)```", Lesson.of(book.entries[claim]).worked(""), re.DOTALL)
    assert main(["explain", claim, "--code"]) == 0
    script = capsys.readouterr().out
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == "".join(shown).split() != []


@pytest.mark.slow
@each_claim
def test_the_example_runs_at_the_ends_of_its_ranges(book, claim):
    lesson = Lesson.of(book.entries[claim])
    trials = [{"seed": "1"}] if "seed" in lesson.settings else []
    for name, setting in lesson.settings.items():
        trials += [{name: str(type(setting.default)(end))} for end in (setting.low, setting.high)]
    for values in trials:
        varied = lesson.with_values(values)
        assert "nan" not in re.findall(r"\w+", varied.worked(""))
    if varied.picture:
        assert picture(varied).startswith(b"\x89PNG")
