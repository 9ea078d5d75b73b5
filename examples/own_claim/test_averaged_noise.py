"""An oracle of one's own: every answer gets fresh Gaussian noise, which repeats average away.

Statement
    Asking each query n times divides noise of deviation σ by √n. With τ = 7σ/√n, Theorem 6.2
    then gives ‖Ŵ − W‖_F ≤ 80·B²·d·τ/μ and ‖v̂ − v‖ ≤ √d·τ, from n(d + d²) queries. A mean strays
    further than τ with a chance of 3e-12.
Assumptions
    Those of Theorem 6.2, and τ ≤ μ/2.
Source
    An example.
"""

import numpy as np

from attention_claims.authoring import Attention, Channel, Claim, Function, Origin, Setting, theorem

CLAIM = Claim(
    id="averaged-noise",
    statement="Asking each query n times divides fresh Gaussian noise by √n.",
    source="example",
    origin=Origin.OURS,
    position=920,
    settings={
        "d": Setting(3, 1, 16, "the width of a token"),
        "repeats": Setting(400, 1, 2000, "n"),
        "sigma": Setting(1e-4, 1e-9, 1, "σ, the noise of one answer"),
    },
    reference="averaging_learner.py",
)


class FreshNoise(Channel):
    sigma: float

    def transmit(self, y, rng):
        return y + self.sigma * rng.standard_normal(y.shape)


LEARNER = Function(
    "learn_by_averaging",
    arguments=("norm_bound", "repeats"),
    returns="head",
    queries=lambda k: k.repeats * (k.d + k.d**2),
    longest=lambda k: 2,
    token_norm=1,
)


@theorem(judges=LEARNER, headline="error in v")
def test_guarantee(given, learn, expect):
    """Both errors fall as 1/√n."""
    d, n, sigma = given.size("d"), given.size("repeats"), given.real("sigma")
    B, mu, tau = 2, 0.5 / np.sqrt(d), 7 * sigma / np.sqrt(n)
    W, v = given.matrix(d, norm_at_most=B), given.vector(d, norm_at_most=1, entries_at_least=mu)
    given.assume(tau <= mu / 2, "the mean of the noise must stay below μ/2")

    run = learn(Attention.of([(W, v)]), FreshNoise(sigma), norm_bound=B, repeats=n)

    expect.at_most("error in W", run.error_in_w, 80 * B**2 * d * tau / mu)
    expect.at_most("error in v", run.error_in_v, np.sqrt(d) * tau)
    expect.queries(run, n * (d + d**2), tokens=2)
