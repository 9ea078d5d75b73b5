"""The settings that the claims about noise share."""

from attention_claims.authoring import Setting

SETTINGS = {
    "d": Setting(4, 1, 48, "the width of a token"),
    "norm_bound": Setting(10.0, 0.1, 1e4, "B, the bound on ‖W‖_F", symbol="B"),
    "eps_w": Setting(0.1, 1e-9, 100, "ε_W, the accuracy in W", symbol="ε_W"),
    "eps_v": Setting(0.1, 1e-9, 100, "ε_v, the accuracy in v", symbol="ε_v"),
    "noise": Setting(1.0, 1e-3, 1e9, "the noise, as a multiple of the theorem's τ"),
}

MARGIN = Setting(0.1, 1e-6, 1, "μ, the least |v_i|", symbol="μ")
MIN_NORM = Setting(0.3, 1e-6, 1, "ν, the least ‖v‖", symbol="ν")


def margin_is_possible(settings):
    if settings.margin**2 * settings.d > 1:
        return f"margin must be at most 1/√d = {settings.d**-0.5:.4g}, because ‖v‖ ≤ 1"
    return None
