"""`given` keeps each hypothesis, whether it draws a value, replays one or is being shrunk."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from numpy.linalg import norm

from attention_claims.authoring import SHAPES, Allowance, Claim, Noise, Origin, Setting
from attention_claims.harness.theorems import shrink
from attention_claims.harness.theorems.dice import Dice
from attention_claims.harness.theorems.given import Given, Unmet
from attention_claims.harness.theorems.sources import SOURCES, STRUCTURED, Stage
from attention_claims.harness.theorems.trial import Trials

SETTINGS = {
    "d": Setting(4, 1, 9, "a size"),
    "rank": Setting(2, 1, 9, "a smaller size"),
    "B": Setting(3.0, 0.1, 50, "a bound"),
    "eps": Setting(0.1, 1e-6, 2, "a target"),
}
CLAIM = Claim("toy", "A toy.", "nowhere", Origin.OURS, 1, SETTINGS)
STAGE = Stage(CLAIM, {name: s.default for name, s in SETTINGS.items()}, Allowance(), STRUCTURED)

ROUNDING = 1e-14
"""Of a norm or a product of at most nine terms."""


def every_method(given, expect):
    d = given.size("d", least=2)
    rank, B = given.size("rank", most=d), given.real("B", least=2, most=20)
    assert 1 <= rank <= d
    assert d >= 2
    assert 2 <= B <= 20
    assert 0 < given.target("eps") < 1
    assert given.setting("B") == 3
    assert -1 <= given.number(-1, 2) <= 2
    assert 1 <= given.number(least=1) < np.inf
    assert rank <= given.bound_on(rank, most=d) <= d
    assert given.pick("abc") in "abc"

    W = given.matrix(d, norm_at_most=B, rank_at_most=rank)
    assert norm(W) <= B
    assert (np.linalg.svd(W, compute_uv=False)[rank:] <= ROUNDING * norm(W, 2)).all()
    assert norm(given.matrix(d, norm_at_most=B)) <= B
    v = given.vector(d, norm_at_most=1, entries_at_least=0.5 / d)
    assert 0.5 / d <= abs(v).min() <= norm(v) <= 1 + ROUNDING
    u = given.vector(d, norm_at_least=0.5, norm_at_most=2)
    assert 0.5 - ROUNDING <= norm(u) <= 2 + ROUNDING
    assert given.vector(d, nonzero=True).any()
    assert given.matrices(rank, d).shape == (rank, d, d)
    assert given.vectors(rank, d, 2).shape == (rank, d, 2)

    bases = given.subspaces(rank, d)
    assert [P.shape[1] > 0 for P in bases] == [True] * rank
    frame = np.hstack(bases)
    assert abs(frame.T @ frame - np.eye(frame.shape[1])).max() <= ROUNDING
    X, noise = np.ones((3, 2, d)), given.noise(0.25)
    assert abs(noise.added_to(lambda X: 0 * X[:, 0, 0])(X)).max() <= 0.25
    given.assume(rank != 3)
    expect.at_most("rank", rank, 0)


def attempts(body, stage, count, replay=lambda: {}):
    rng, found = Dice(0), []
    while len(found) < count:
        with suppress(Unmet):
            found.append(Trials(body, None, None).attempt(Given(stage, rng, replay())))
    return found


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_drawn_and_replayed_values_meet_the_hypotheses(source):
    stage = replace(STAGE, source=source)
    for first in attempts(every_method, stage, 25):
        assert first.choices["rank"] != 3
        (again,) = attempts(every_method, stage, 1, lambda first=first: first.choices)
        for name, value in first.choices.items():
            assert again.choices[name] == pytest.approx(value, rel=ROUNDING, abs=0)


def test_a_seed_fixes_the_instances_however_many_chores_are_done_ahead():
    def drawn(chores_per_instance):
        rng, choices = Dice(0), []
        for _ in range(60):
            with suppress(Unmet):
                choices += [Trials(every_method, None, None).attempt(Given(STAGE, rng, {})).choices]
            for _ in range(min(chores_per_instance, len(rng.chores))):
                rng.chores.popleft()()
        return choices

    unhurried = drawn(0)
    assert len(unhurried) > 30
    np.testing.assert_equal([drawn(3), drawn(1000)], [unhurried] * 2)


def test_choices_from_anywhere_are_moved_inside_the_hypotheses():
    rng, drawn = np.random.default_rng(1), attempts(every_method, STAGE, 20)

    def mixed():
        """Each value is from another instance, and each real one is scaled."""
        choices = {name: rng.choice(drawn).choices.get(name) for name in drawn[0].choices}
        scale = {name: rng.choice([0, -1, 1e-9, 1, 1e9]) for name in choices}
        kept = {name: x for name, x in choices.items() if x is not None and name != "seed"}
        return {name: x if isinstance(x, int) else x * scale[name] for name, x in kept.items()}

    assert all(attempt.broken for attempt in attempts(every_method, STAGE, 100, mixed))


@pytest.mark.slow
def test_shrinking_stays_inside_the_hypotheses(monkeypatch):
    monkeypatch.setattr(shrink, "SECONDS", 600)
    (first,) = attempts(every_method, STAGE, 1)
    smallest = shrink.shrunk(Trials(every_method, None, None), STAGE, first).choices
    assert (smallest["d"], smallest["rank"]) == (2, 1)


def test_a_failure_shrinks_to_a_model_that_can_be_read(monkeypatch):
    def is_symmetric(given, expect):
        W = given.matrix(given.size("d"))
        expect.at_most("asymmetry", norm(W - W.T), 0.1)

    monkeypatch.setattr(shrink, "SECONDS", 600)
    for failed in [attempt for attempt in attempts(is_symmetric, STAGE, 20) if attempt.broken]:
        W = shrink.shrunk(Trials(is_symmetric, None, None), STAGE, failed).choices["matrix 1"]
        assert W.tolist() in ([[0, 1], [0, 0]], [[0, 0], [1, 0]])


def test_an_unknown_shape_of_noise_lists_the_known_ones():
    with pytest.raises(ValueError, match=f"'loud'. Shapes: {', '.join(SHAPES)}"):
        Noise("loud", 1)
