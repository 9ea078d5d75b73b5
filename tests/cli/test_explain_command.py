"""`attention-claims explain`. It starts no other process, so most tests call it in this one."""

import subprocess
import sys

import pytest

from attention_claims.cli import main
from attention_claims.harness.catalogue import load_catalogue
from attention_claims.pages.lookup import find
from tests.conftest import CHECKOUT

OWN_CLAIM = '''\
"""{docstring}"""
from attention_claims.authoring import Claim, Evidence, Origin, check

CLAIM = Claim(id="mine", statement="It is so.", source="me", origin=Origin.OURS, position=900)

@check(Evidence.PROPERTY)
def test_it(expect):
    """One is one."""
    expect.equal("one", 1, 1)
'''


@pytest.fixture
def explain(capsys):
    def run(*words, status=0):
        assert main(["explain", *map(str, words)]) == status
        out, err = capsys.readouterr()
        return " ".join((err if status else out).split())

    return run


@pytest.fixture
def own(explain, tmp_path):
    def run(docstring="", lesson=None, status=0):
        (tmp_path / "test_mine.py").write_text(OWN_CLAIM.format(docstring=docstring), "utf-8")
        if lesson:
            (tmp_path / "mine.md").write_text(lesson, "utf-8")
        return explain("mine", "--claims-dir", tmp_path, status=status)

    return run


def test_a_page_has_its_parts_in_order(explain):
    shown = explain("exact-recovery")
    parts = ["Statement", "Why it is true", "Worked example", "[2 0; 1 0] -1.8176"]
    parts += ["def learn_single_head", "Without the hypotheses", "Findings"]
    parts += ["Definition exact_recovery", "@theorem(", "To run it yourself"]
    places = [shown.index(part) for part in parts]
    assert places == sorted(places)
    assert not {"$", "`"} & set(shown.partition("def learn_single_head")[0])


def test_it_needs_no_extra():
    code = "import sys; sys.modules.update(matplotlib=None, PIL=None, torch=None)\n"
    code += "from attention_claims.cli import main; sys.exit(main(['explain', '6.2']))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_with_no_claim_it_gives_the_reading_order(explain):
    shown = explain()
    assert shown.index("The model") < shown.index("Paper B • ") < shown.index("Not covered")


@pytest.mark.parametrize(
    ("typed", "meant", "others"),
    [
        ("6.2", "noisy-recovery is A's Theorem 6.2 in v1, and A's Theorem 6.1 in v2.", []),
        ("Theorem 4.1", "exact-recovery", []),
        ("4.1", "exact-recovery", ["transformer-recovery"]),
        ("§4.1", "transformer-recovery", []),
        ("6.1", "clipped-logit", ["noisy-recovery"]),
        ("v2 6.1", "noisy-recovery", []),
        ("5.1", "rop-recovery", ["low-rank-recovery", "multi-head-recovery"]),
        ("B thm. 5.1", "multi-head-recovery", []),
        ("lemma a.1", "clipped-logit", []),
        ("eq. 1", "two-token-identity", []),
        ("7.1", "multi-head-non-identifiability", []),
    ],
)
def test_the_papers_numbers(typed, meant, others):
    entry, notes = find(load_catalogue(), typed)
    assert entry.claim.id == meant.split()[0]
    assert notes[0].startswith(meant)
    assert [note.split()[-1] for note in notes[1:]] == others


def test_the_example_runs_anew(explain):
    wider, other = explain("4.1", "--set", "d=3"), explain("4.1", "--seed", 7)
    assert "d = 3 #" in wider
    assert "queries = 12" in wider
    assert "seed = 7" in other
    assert "-1.8176" not in other


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["noisy-recovry"], "Did you mean noisy-recovery"),
        (["clip"], "Did you mean clipped-logit"),
        (["lemma", "6.2"], "noisy-recovery (A's Theorem 6.2 in v1)"),
        (["9.9"], "there is no claim '9.9'"),
        (["4.1", "--set", "d=99"], "d must be a whole number from 1 to 5"),
        (["4.1", "--set", "heads=2"], "no setting heads; it has d, seed"),
        (["4.1", "--seed", "-1"], "seed must be a whole number"),
        (["--seed", "1"], "need a claim"),
        (["4.1", "--picture", "x.txt"], "must end in .png"),
        (["7.1", "--picture", "x.png"], "has no picture"),
        (["4.1", "--results", "none.json"], "cannot read none.json"),
    ],
)
def test_a_mistake_is_named(explain, words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in explain(*words, status=2)
    assert not list(tmp_path.iterdir())


def test_the_picture(explain, tmp_path):
    explain("4.1", "--picture", tmp_path / "sigmoid.png")
    assert (tmp_path / "sigmoid.png").read_bytes().startswith(b"\x89PNG")


def test_an_own_claim_needs_no_docstring_and_no_lesson(own):
    shown = own()
    for part in ("It is so.", "Tested only", "One is one.", "No run of this claim is recorded"):
        assert part in shown


def test_an_own_docstring_stays_text(own):
    shown = own("Mine.\n\nStatement\n    a*b*c < [red]x[/red] <b>y</b> \\x1b[2J and $‖W‖_* ≤ 1$\n")
    assert r"a*b*c < [red]x[/red] <b>y</b> \x1b[2J and ‖W‖_* ≤ 1" in shown


def test_an_own_lesson_runs(own):
    assert "Extra ----- print(6 * 7) 42" in own(
        lesson="# T\n## Extra\n```python\nprint(6 * 7)\n```"
    )


def test_an_error_in_a_lesson_names_its_line(own):
    lesson = "# T\n\n```python\nx = 1\nx / 0\n```\n"
    assert "mine.md, line 5: ZeroDivisionError" in own(lesson=lesson, status=2)


def test_the_example_claim_has_a_whole_page(cli):
    shown = cli("explain", "symmetric-recovery", "--claims-dir", CHECKOUT / "examples/own_claim")
    for part in ("found_W = [", "def learn_symmetric", "Stated in Coq", "Definition symmetric"):
        assert part in shown.output
