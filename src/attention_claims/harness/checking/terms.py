"""The rules that turn a function's allowance into what is asked of one call."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from attention_claims.contract import Real
from attention_claims.harness.checking import conditioning, luck
from attention_claims.harness.checking.conditioning import Separation
from attention_claims.harness.checking.distance import IN_V, ten_to
from attention_claims.harness.checking.luck import Luck
from attention_claims.harness.claim import Setting
from attention_claims.harness.instances.draw import largest_norm
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Attention, Transformer

HOPELESS = 0.1
"""Where rounding explains a larger error, a result's error says nothing about its procedure."""

DOUBTFUL = 1e4
"""On an instance that is more than this many times harder, a careful learner may refuse."""

ROOM = 100
"""So may it if its noise, or its target, is within this factor of what its type can resolve."""

STEEPEST = 20.001
"""The largest entry of a steep W. A coordinate probe's weight is then within 2e-9 of 0 or 1."""


class Terms(Struct, frozen=True):
    """What is asked of one call.

    Attributes:
        digits: The precision at which it is made.
        accuracy: The error that rounding explains on a typical instance.
        bound: The error that rounding explains on this one. It may be infinite.
        luck: The rule by which a miss is tried again.
        is_due: There must be a result. Otherwise a refusal or a NaN is only counted.
        must_fit: A result must reproduce the answers to its own queries, to `accuracy`.
        slack: What rounding adds to a bound that the theorem states, by the name of the error.
        obstacle: Why the call would show nothing, if it would.
        is_impossible: The obstacle is such that the call cannot even be made for its figures.
    """

    digits: int | None
    accuracy: Real
    bound: Real
    luck: Luck | None
    success_rate: float
    is_due: bool = True
    must_fit: bool = False
    slack: Mapping[str, Real] = {}
    obstacle: str | None = None
    is_impossible: bool = False

    def applied_to(self, instance: Instance) -> Instance:
        """The instance at these digits, with weights that need all of them."""
        if not (self.digits and instance.model):
            return instance
        return dataclasses.replace(
            instance, model=instance.model.at_precision(self.digits), digits=self.digits
        )


@dataclass(frozen=True, kw_only=True)
class Allowance:
    """What finite precision and chance may cost one function, and how far to try it.

    Attributes:
        float64: The relative error that counts as exact, on a typical instance.
        float32: The same for code that declares FLOAT32. With `None`, such code is not judged.
        digits_lost: The same at high precision. With `None`, it is tried in float64 alone.
        wide: From this d on, the two accuracies that apply instead.
        conditioning: How many times more error rounding explains on an instance.
        luck: Says when a miss cannot be bad luck. With `None`, no miss is tried again.
        success_rate: The least share of a correct procedure's first tries that succeed.
        fits: Even on an ill-conditioned instance, a correct result reproduces its own answers.
        norm: The largest ‖W‖_F at which unscaled probes keep the accuracy. A larger W is steep.
        steep: The error that a result may have on a steep instance, if there is a result.
        instances: How many structured instances to try, at the default profile.
        sizes: For each size, the largest that is tried often, and the largest that is tried at all.
        ranges: For each real number, the range that is tried, where that is not the setting's.
        precisions: The digits at which to try code that declares arbitrary precision.
        precise_every: One structured instance in this many is small, and at one of those.
        reliable_at: The sizes at which its success rate is taken, where they are not 2.
        skips: The names of derived checks that make no sense for this function.
    """

    needs_digits: ClassVar[bool] = False
    """Code that declares arbitrary precision is given it in every call."""

    float64: float = 1e-9
    float32: float | None = None
    digits_lost: int | None = None
    wide: tuple[int, float, float] | None = None
    conditioning: Callable[[Instance], float] = conditioning.spread
    luck: Luck | None = None
    success_rate: float = 0.999
    fits: bool = False
    norm: float = 4.0
    steep: float | None = None
    instances: int = 200
    sizes: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    precisions: tuple[int, ...] = (30, 100, 300)
    precise_every: int = 30
    reliable_at: Mapping[str, int] = field(default_factory=dict)
    skips: tuple[str, ...] = ()

    def reach(self, name: str, setting: Setting) -> tuple[int, int]:
        """For one size, the largest value that is tried often, and the largest tried at all."""
        if name in self.sizes:
            return self.sizes[name]
        usual, high = min(max(setting.default, 4), 8), setting.high
        return int(min(usual, high)), int(min(4 * max(usual, setting.default), high))

    def terms(self, instance: Instance, is_precise: bool = False, is_steep: bool = False) -> Terms:
        """`is_precise` says that the function declares arbitrary precision."""
        accuracy = self._accuracy(instance)
        # float32 leaves an unlucky probe three digits to lose, where float64 leaves seven.
        rate = min(self.success_rate, 0.95) if instance.float32 else self.success_rate
        terms = Terms(instance.digits, accuracy, accuracy, self.luck, rate, must_fit=self.fits)
        if instance.float32 and self.float32 is None:
            return replace(
                terms, obstacle="the claim has no bounds for float32", is_impossible=True
            )
        if (factor := self.conditioning(instance)) > 1:
            terms = replace(terms, bound=accuracy * factor, is_due=factor <= DOUBTFUL)
        is_hopeless = factor > 1 and terms.bound > HOPELESS
        if not (is_hopeless or (is_steep and instance.model)):
            return terms
        if self.fits:
            return replace(terms, bound=math.inf, is_due=False)
        if self.steep and not is_hopeless and abs(_scores_of(instance)).max() <= STEEPEST:
            bound = max(terms.bound, self.steep)
            return replace(terms, bound=bound, is_due=False, luck=luck.with_decoding)
        return replace(terms, obstacle="rounding could explain any result on such an instance")

    def _accuracy(self, instance: Instance) -> Real:
        if instance.digits:
            return ten_to((self.digits_lost or 0) - instance.digits)
        if self.wide and instance.arguments["d"] >= self.wide[0]:
            return self.wide[2] if instance.float32 else self.wide[1]
        return self.float32 if instance.float32 and self.float32 else self.float64


def _scores_of(instance: Instance) -> np.ndarray:
    return np.asarray(getattr(instance.model, "W", math.inf), dtype=np.float64)


def _rounding(instance: Instance) -> Real:
    if instance.digits:
        return ten_to(-instance.digits)
    return 2.0**-24 if instance.float32 else 2.0**-53


def _relative_noise(instance: Instance) -> Real:
    model = instance.model
    if not (instance.tolerance and isinstance(model, Attention)):
        return 0
    return instance.tolerance / abs(model.v).max()


class BySolver(Allowance):
    """Rounding spoils the scores of a tiny or a steep W, and a solver takes it for full rank."""

    def terms(self, instance: Instance, is_precise: bool = False, is_steep: bool = False) -> Terms:
        terms, norm = super().terms(instance, is_steep=is_steep), largest_norm(_scores_of(instance))
        d = instance.arguments["d"]
        # At a usual width a stalled solver soon gives up, and only steep W show a clamped weight.
        if terms.obstacle or not (norm < 1e-4 or (is_steep and d > self.sizes["d"][0])):
            return terms
        rows = instance.arguments["measurements"] / d**2
        if norm and rows < 1.25:  # a system that is nearly square magnifies the rounding too
            return replace(terms, obstacle="a solver would stall on rounding")
        return replace(terms, is_due=False) if rows >= 1 else terms  # no matrix fits such scores


class UnderNoise(Allowance):
    """The theorem gives the bounds. They hold wherever τ stands clear of rounding."""

    def terms(self, instance: Instance, is_precise: bool = False, is_steep: bool = False) -> Terms:
        # At the theorem's τ the error in W is under half of its bound, which leaves room for these
        # roundings. But the bound on v is attained, and each answer is rounded after the noise.
        least_tau, slack = (4.8e-7, 1e-6) if instance.float32 else (1e-14, 1e-14)
        if instance.digits:
            least_tau = slack = 100 * _rounding(instance)
        terms = Terms(instance.digits, slack, slack, None, self.success_rate, slack={IN_V: slack})
        if instance.tolerance >= least_tau:
            return replace(terms, is_due=instance.float32 or instance.tolerance >= ROOM * least_tau)
        return replace(terms, obstacle=f"a τ below {float(least_tau):.2g} is lost in rounding")


class FromLabels(Allowance):
    """The theorem gives the bounds. They hold wherever ε stands clear of rounding."""

    def terms(self, instance: Instance, is_precise: bool = False, is_steep: bool = False) -> Terms:
        # Each log|v_i/v_1| is known to 3 + ln(1/μ) roundings, and that enters all d² scores. W is
        # B times the scores. This allows 8 times as much, and v needs its d ratios at any B.
        d, B, mu, eps = (instance.arguments[name] for name in ("d", "norm_bound", "margin", "eps"))
        least = 8 * _rounding(instance) * (3 + math.log(1 / mu)) * max(1, B) * d
        obstacle = None if eps >= least else f"an ε below {float(least):.2g} is lost in rounding"
        terms = Terms(instance.digits, least, least, None, self.success_rate, obstacle=obstacle)
        return replace(terms, is_due=instance.float32 or eps >= ROOM * least)


@dataclass(frozen=True, kw_only=True)
class ByDecoding(Allowance):
    """A decoding loses about 6 digits a head, so precise code is given digits to match the model.

    Attributes:
        float64_heads: Beyond this many heads, the plain procedure mostly fails in float64.
        walks: A gradient from nearby queries follows, and may cost half of the digits left.
    """

    needs_digits: ClassVar[bool] = True
    float64_heads: int = 2
    walks: bool = False

    def terms(self, instance: Instance, is_precise: bool = False, is_steep: bool = False) -> Terms:
        model, most = instance.model, instance.arguments["max_heads"]
        if isinstance(model, Transformer):
            model = Attention(model.W, model.A @ model.w)
        assert isinstance(model, Attention)
        harder = Separation.of(model).digits() + math.log10(self.conditioning(instance))
        # An unscaled probe's scores are about 3‖W‖ apart, and each head's weight is their exp.
        harder += 6 * len(model.W) * max(0, largest_norm(model.W) - self.norm)
        if not is_precise:
            return self._in_float64(instance, harder, is_steep)
        if harder > 500:
            told = "the heads would need too many digits"
            return Terms(None, 1, 1, None, 1, obstacle=told, is_impossible=True)
        lost = 24 + 12 * len(model.W) + math.floor(harder)
        # Enough for a learner that trusts only half of its digits when it counts the heads.
        ample = 60 + 30 * most + 2 * math.floor(harder)
        digits = instance.digits or ample + (40 if instance.noise else 0)
        bound = ten_to((lost - digits) // 2 if self.walks else lost - digits)
        if instance.noise:  # one head has a constant C that leaves even float64 some digits
            constant = ten_to(10 + harder if most == 1 else lost)
            bound = max(bound, constant * _relative_noise(instance))
        obstacle = "the digits are too few, or the noise too large" if bound > HOPELESS else None
        return Terms(
            digits,
            bound / ten_to(math.floor(harder)),
            bound,
            self.luck,
            self.success_rate,
            obstacle=obstacle,
        )

    def _in_float64(self, instance: Instance, harder: float, is_steep: bool) -> Terms:
        most = instance.arguments["max_heads"]
        # One head has digits to spare. Paper B itself reports one failure in 100 at two.
        bound = self.float64 * 10 ** min(9, max(0, harder - (0 if most > 1 or self.walks else 4)))
        rule, rate = (luck.with_decoding, 0.95) if most > 1 else (self.luck, 0.99)
        terms = Terms(None, self.float64, bound, rule, rate)
        if instance.float32:
            told = "float32 cannot meet the theorem here: a decoding loses about 6 digits a head"
            return replace(terms, obstacle=told, is_impossible=True)
        if most > self.float64_heads:
            told = f"float64 is too coarse to decode more than {self.float64_heads} heads"
            return replace(terms, obstacle=told.replace("1 heads", "one head"), is_impossible=True)
        is_loud = _relative_noise(instance) > (1.01e-13 if most == 1 and not harder else 1e-17)
        if is_steep or is_loud or bound > HOPELESS or (most > 1 and instance.arguments["d"] > 3):
            return replace(terms, obstacle="float64 is too coarse to decode such an instance")
        # Two heads leave a learner that bounds its own error no digit to spare.
        return replace(terms, is_due=most == 1 or harder == 0)


class BySaturation(Allowance):
    """The learner verifies its result, so it may refuse a hard model, but may never be wrong."""

    def terms(self, instance: Instance, is_precise: bool = False, is_steep: bool = False) -> Terms:
        assert isinstance(instance.model, Attention)
        terms = super().terms(instance)
        heads, apart = instance.model.canonical(), Separation.of(instance.model)
        sizes = np.linalg.svd(heads.W, compute_uv=False)
        norms = np.linalg.norm(heads.v, axis=1)
        if not len(sizes):
            return replace(terms, is_due=False)
        angle = conditioning.least_angle(heads.W.reshape(apart.heads, -1))
        # Values that cancel still leave their rounding in the answers.
        loudest = max(norms.max(), np.linalg.norm(instance.model.v, axis=1).max())
        weakest = min(norms.min() / loudest, sizes[:, 0].min() / sizes.max())
        scales = np.log10([sizes.max(), norms.max()])
        if angle < 1e-3 or weakest < 1e-4 or abs(scales).max() > 3.5:
            return replace(terms, obstacle="a head's effect is too near rounding")
        is_plain = angle > 0.1 and weakest > 0.1 and (sizes[:, 1] > 0.02 * sizes[:, 0]).all()
        return replace(terms, is_due=bool(is_plain))
