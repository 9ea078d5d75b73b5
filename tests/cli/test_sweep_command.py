"""`attention-claims sweep`."""

import json

import pytest

from attention_claims.cli import main
from attention_claims.results.files import read_record
from attention_claims.results.sweeps import ClaimSweep

CLAIM = '''
from attention_claims.authoring import Claim, Evidence, Origin, Setting, check

CLAIM = Claim(
    id="square",
    statement="x² ≤ 4",
    source="ours",
    origin=Origin.OURS,
    position=1,
    settings={"x": Setting(1.0, 0, 100, "the number"), "top": Setting(3, 1, 9, "the hypothesis")},
    outside=lambda s: "x is too large" if s.x > s.top else None,
)

@check(Evidence.PROPERTY)
def test_bound(expect, settings):
    """It is small."""
    expect.equal("constant", 1, 1)
    expect.at_most("square", settings.x**2, 4)

@check(Evidence.PROPERTY)
def test_without_a_setting(expect):
    """A sweep must not run this."""
    expect.equal("never", 0, 1)
'''


@pytest.fixture
def sweep(cli, tmp_path):
    (tmp_path / "test_square.py").write_text(CLAIM, encoding="utf-8")
    return lambda *words: cli("sweep", "square", *words, "--claims-dir=.")


def rows(output):
    return [" ".join(line.split()) for line in output.splitlines()]


def test_a_value_outside_is_marked_and_fails_nothing(sweep, tmp_path):
    done = sweep("x=1, 10", "--json=out.json")
    assert done.status == 0, done.output
    assert {"1 holds 1 <= 4", "10 outside 100 <= 4 misses: square"} <= set(rows(done.output))
    points = json.loads((tmp_path / "out.json").read_text())["rows"]
    assert [(p["value"], p["outside"]) for p in points] == [(1, None), (10, "x is too large")]


def test_a_miss_within_the_hypotheses_fails(sweep):
    done = sweep("x=5", "--set", "top=9")
    assert (done.status, "5 violated 25 <= 4" in " ".join(rows(done.output))) == (1, True)


def test_a_near_miss_is_seen_to_miss_and_a_row_that_holds_has_a_figure(cli):
    done = cli("sweep", "clipped-logit", "lipschitz=4.25,5", "--figure=slope between the two")
    table = " ".join(rows(done.output))
    assert "4.25 violated 4.255 <= 4.25" in table
    assert "5 holds 4.26 (slope) <= 5" in table


def test_a_figure_belongs_to_its_settings_and_the_textbook_shows_it_outside(cli, tmp_path):
    done = cli(
        "sweep", "noisy-recovery", "norm_bound=0.5,2,50", "--profile=quick", "--json=out.json"
    )
    assert "across norm_bound, for attention_claims.reference.textbook" in done.output
    outside, inside, wider = read_record(tmp_path / "out.json", ClaimSweep).rows
    assert (outside.outside, inside.outside) == ("the theorem assumes B ≥ 2", None)
    assert all("norm_bound" in c.settings for c in inside.result.checks if c.observations)
    assert 0 < inside.worst["error in W"].value != wider.worst["error in W"].value
    assert "error in W" not in outside.worst  # its probes leave the unit ball


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "named"),
    [([], "attention_claims.reference"), (["--textbook"], "attention_claims.reference.textbook")],
)
def test_the_implementation_that_ran_is_named(cli, words, named):
    done = cli("sweep", "exact-recovery", "d=2", "--profile=quick", *words)
    assert f"exact-recovery across d, for {named}" in rows(done.output)


@pytest.mark.slow
def test_a_learners_crash_outside_is_shown_and_drawn(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def learn_noisy(oracle): raise KeyError('[red]loud')")
    words = "noise=1000", "--impl=mine.py", "--profile=quick", "--plot=out.svg"
    done = cli("sweep", "noisy-recovery", *words)
    assert done.status == 0, done.output
    assert "not every instance gave a result" in " ".join(rows(done.output))
    assert "[red]loud" in done.output
    assert "outside the hypotheses" in (tmp_path / "out.svg").read_text(encoding="utf-8")


@pytest.mark.slow
def test_an_implementation_without_the_learner_is_refused(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def attention(X, heads): ...")
    done = cli("sweep", "noisy-recovery", "noise=10", "--impl=mine.py")
    assert (done.status, "needs learn_noisy" in done.output) == (2, True)


@pytest.mark.parametrize(
    ("words", "help_given"),
    [
        ("noisy-recover noise=1", "did you mean noisy-recovery"),
        ("noisy-recovery nois=1", "Valid settings: d, norm_bound"),
        ("noisy-recovery noise", "as in noise=1"),
        ("noisy-recovery noise=1,,2", "must be a number from"),
        ("noisy-recovery noise=1,nan", "must be a number from"),
        ("noisy-recovery d=2.5", "must be a whole number from"),
        ("noisy-recovery margin=0.1,0.9", "cannot run at margin = 0.9"),
        ("noisy-recovery d=2 --set d=3", "other than d"),
        ("noisy-recovery d=2 --plot out.txt", "png, svg, pdf"),
        ("noisy-recovery d=2 --json nowhere/out.json", "cannot write"),
        pytest.param(f"noisy-recovery d={'2,' * 100}2", "the limit is 100", id="too many"),
    ],
)
def test_a_mistake_is_refused_with_what_is_valid(capsys, words, help_given):
    assert main(["sweep", *words.split()]) == 2
    assert help_given in capsys.readouterr().err
