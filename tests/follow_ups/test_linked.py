"""A dataclass that is not frozen, with whole numbers, a float and a word among its fields."""

from dataclasses import dataclass

import numpy as np

from attention_claims.authoring import Claim, Function, Model, Origin, Setting, theorem

SETTINGS = {"d": Setting(3, 1, 16, "the width")}
CLAIM = Claim(
    "linked", "A link hides nothing.", "none", Origin.OURS, 1, SETTINGS, reference="learners.py"
)
LEARNER = Function("learn_linked", ("link", "temperature"), "parameters", lambda k: k.d + 1)


@dataclass
class Linked(Model):
    d: int
    v: np.ndarray
    window: int
    temperature: float
    link: str

    def answer(self, X):
        mean = (X[:, -self.window :] @ self.v).mean(axis=1)
        return {"sinh": np.sinh, "1": np.positive}[self.link](mean) / self.temperature

    def parameters(self):
        return {"v": self.v, "window": self.window}


@theorem(judges=LEARNER)
def test_guarantee(given, learn, expect):
    """d + 1 queries give v and the window."""
    d, link, heat = given.size("d"), given.pick(["1", "sinh"]), given.number(1, 2)
    v = given.vector(d, norm_at_least=0.1, norm_at_most=1)
    run = learn(Linked(d, v, given.pick([1, 2]), heat, link), link=link, temperature=heat)
    expect.exact(run)
    expect.queries(run, d + 1)
