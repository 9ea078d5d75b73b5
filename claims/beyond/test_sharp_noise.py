"""The noise that one head can stand falls as $1/B$, where paper A has $1/B²$.

Assumptions
    - $‖W‖_F ≤ B$, for a known bound $B ≥ 2$.
    - $0 < ν ≤ ‖v‖ ≤ 1$. Entries of $v$ may be 0.
    - The tokens have norm at most 1, and each answer is within $τ$ of the truth.
Statement
    For any targets $ε_W$ and $ε_v$ between 0 and 1, let the noise be at most
    $$τ = min(ε_v / √d, ν·ε_W / (400·B·d))$$
    Then $d + 1 + d²$ queries of at most two tokens give $‖Ŵ − W‖_F ≤ ε_W$ and $‖v̂ − v‖ ≤ ε_v$.

    If instead $τ = 3ν·ε_W/B$ and $ε_W < ⅓$, no learner with such queries always gets within $ε_W$,
    however many it asks.
Source
    This project's own, built on paper A's Theorem 6.2.
"""

from itertools import product
from math import log, sqrt

import numpy as np
from scipy.optimize import bisect

from attention_claims.authoring import (
    IN_V,
    IN_W,
    SHAPES,
    Attention,
    Claim,
    Evidence,
    Noise,
    Oracle,
    Origin,
    check,
    limits_of,
    theorem,
)

from ..single_head.noise_rule import MIN_NORM, SETTINGS

CLAIM = Claim(
    id="sharp-noise",
    statement="Noise of ν·ε/(400·B·d) can be withstood, and noise of 3ν·ε/B cannot.",
    source="ours",
    origin=Origin.OURS,
    position=225,
    settings=SETTINGS | {"min_norm": MIN_NORM},
)

LEARNER = "learn_noisy_sharp"


def largest_tau(d, B, nu, eps_w, eps_v):
    return min(eps_v / sqrt(d), nu * eps_w / (400 * B * d))


@theorem(judges=LEARNER, headline=IN_W)
def test_guarantee(given, learn, expect):
    """At this τ both bounds hold for any v, within d + 1 + d² queries in the unit ball."""
    d, B, nu = given.size("d"), given.real("norm_bound", least=2), given.real("min_norm", most=1)
    eps_w, eps_v = given.target("eps_w"), given.target("eps_v")
    W, v = given.matrix(d, norm_at_most=B), given.vector(d, norm_at_least=nu, norm_at_most=1)
    noise = given.noise(largest_tau(d, B, nu, eps_w, eps_v))

    run = learn(Attention.of([(W, v)]), noise, norm_bound=B, min_norm=nu, eps_w=eps_w, eps_v=eps_v)

    expect.at_most(IN_W, run.error_in_w, eps_w)
    expect.at_most(IN_V, run.error_in_v, eps_v)
    expect.queries(run, d + 1 + d**2, tokens=2)


@theorem()
def test_lower_bound(given, expect):
    """Two heads that are 3ε_W apart answer within 6ν·ε_W/B, so noise of half that hides which."""
    d, B, nu = given.size("d"), given.real("norm_bound", least=2), given.real("min_norm", most=1)
    eps_w, corner = given.number(1e-3, 1 / 3), np.diag(np.arange(d) == 0)
    X = np.array([[given.vector(d, norm_at_most=1), given.vector(d, norm_at_most=1)]])

    one, other = (Attention.of([(w * corner, nu * corner[0])]) for w in (B, B - 3 * eps_w))

    expect.at_most("gap", abs(one.answer(X) - other.answer(X))[0], 6 * nu * eps_w / B)


@check(Evidence.FORMAL)
def test_theorem(coq):
    """Both halves hold for every d, with our τ, count and limits."""
    coq.proves("sharp_noise")
    at = {"d": 7, "B": 3.0, "nu": 0.25, "eps_W": 0.5, "eps_v": 0.125}
    limits = limits_of(LEARNER, d=7).in_coq()
    coq.states("sharp_noise", at, constant=400, tolerance=largest_tau(*at.values()), **limits)
    coq.proves("sharp_noise_lower_bound")
    coq.states("sharp_noise_lower_bound", {"B": 4, "nu": 0.5, "eps_W": 0.25}, tolerance=3 / 32)


@check(Evidence.PROPERTY)
def test_noise_withstood(expect, draw, reference):
    """The noise that each procedure really stands falls as 1/B², but this one's falls as 1/B."""
    d, eps, bounds = 4, 0.1, (4, 16, 64, 256)
    W, v = draw.matrix(d, 1), np.full(d, 0.5)

    def withstood(learner, B):
        def excess(log_tau):
            errors = []
            for shape, norm in product(SHAPES, (1, B)):
                noisy = Noise(shape, np.exp(log_tau)).added_to(Attention.of([(norm * W, v)]).answer)
                errors.append(np.linalg.norm(learner(Oracle(noisy, d), norm_bound=B)[0] - norm * W))
            return max(errors) - eps

        return np.exp(bisect(excess, log(1e-9), log(0.1), xtol=0.05))

    for name, power in {"learn_noisy": -2, "learn_noisy_margin_free": -2, LEARNER: -1}.items():
        taus = [withstood(getattr(reference.textbook, name), B) for B in bounds]
        for B, tau in zip(bounds, taus, strict=True):
            expect.row("noise withstood", learner=name, B=B, tau=tau, limit=3 * eps / B)
        slope = np.polyfit(np.log(bounds), np.log(taus), 1)[0]
        expect.at_most(
            f"{name}: gap to the power {power}", abs(slope - power), 0.25
        )  # tells 1 from 2
