"""What the two claims about noise share: where they apply, and what rounding adds to the noise."""

from attention_claims.authoring import Noise, Setting

NOISE = Setting(1.0, 1e-3, 1e9, "the noise, as a multiple of the theorem's τ")

# The least τ that each type resolves. In float32 it is 8 roundings of an answer of order 1: at the
# theorem's τ the error in W is under a quarter of its bound, which leaves room for those.
FLOAT64_TAU = 1e-14
FLOAT32_TAU = 8 * 2.0**-24


def rounding(impl):
    """The bound on v is attained exactly, and each answer is rounded after the noise is added."""
    return impl.by_type(1e-14, 1e-6)


def resolves(impl, tau):
    return not impl.is_float32 or tau >= FLOAT32_TAU


def require_resolution(impl, tau):
    if not resolves(impl, tau):
        impl.require_float64(f"τ = {tau:.2g} is lost in its rounding")


def noise_of(shape, tau, multiple):
    """A learner is never told of more than τ, so that it tries, and shows what happens."""
    return Noise(shape, tau * min(multiple, 1), excess=max(multiple, 1))


def outside(settings, least_tau):
    if settings.noise > 1:
        return "the noise is above the theorem's τ"
    if settings.norm_bound < 2:
        return "the theorem assumes B ≥ 2"
    if max(settings.eps_w, settings.eps_v) >= 1:
        return "the theorem assumes that ε_W and ε_v are below 1"
    if least_tau < FLOAT64_TAU:
        return "these settings need a τ that float64 cannot resolve"
    return None
