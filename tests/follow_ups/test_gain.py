"""A subclass of Noise, under a plain check."""

from attention_claims.authoring import Claim, Evidence, Function, Noise, Origin, Setting, check

from .test_rounded import Mean

SETTINGS = {"d": Setting(3, 1, 16, "the width")}
CLAIM = Claim(
    "gain", "A gain of 1 + τ costs τ.", "none", Origin.OURS, 4, SETTINGS, reference="learners.py"
)
LEARNER = Function("learn_under_gain", (), "parameters", lambda k: k.d)


class Gain(Noise):
    sign: int = 1

    def added_to(self, model):
        return lambda X: model(X) * (1 + self.sign * self.tolerance)


@check(Evidence.PROPERTY, judges=LEARNER)
def test_recovery(impl, draw, settings):
    """The relative error is τ, and rounding adds less than 1e-15."""
    noise = Gain("gain", 1e-3, sign=-1)
    instance = draw.instance(LEARNER, Mean(draw.vector(settings.d)), noise=noise)
    impl.spends(impl.solve(instance, 1e-3 + 1e-15), settings.d)
