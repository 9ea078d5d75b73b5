"""Answers that are rounded to a number of decimals."""

import numpy as np

from attention_claims.authoring import Channel, Claim, Function, Model, Origin, Setting, theorem

SETTINGS = {"d": Setting(3, 1, 16, "the width"), "decimals": Setting(3, 1, 8, "of an answer")}
CLAIM = Claim(
    "rounded", "Rounding costs √d·τ.", "none", Origin.OURS, 3, SETTINGS, reference="learners.py"
)
LEARNER = Function("learn_rounded", (), "parameters", lambda k: k.d)


class Mean(Model):
    v: np.ndarray

    def answer(self, X):
        return X.mean(axis=1) @ self.v


class Rounded(Channel):
    decimals: int

    @property
    def tolerance(self):
        return 0.5 * 10.0**-self.decimals

    def transmit(self, y, rng):
        return np.round(y, self.decimals)


@theorem(judges=LEARNER)
def test_guarantee(given, learn, expect):
    """Each entry of v is off by at most half of the last decimal."""
    d, rounded = given.size("d"), Rounded(given.size("decimals"))
    run = learn(Mean(given.vector(d, norm_at_most=1)), rounded)
    # The answers themselves are good to 1e-16.
    expect.at_most("error in v", run.errors["error in v"], np.sqrt(d) * (rounded.tolerance + 1e-15))
    expect.queries(run, d)
