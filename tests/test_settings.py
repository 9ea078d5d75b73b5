"""Settings outside a theorem give figures and no verdict, and no corner of a range fails."""

import pytest

from attention_claims.harness.catalogue import load_catalogue


@pytest.mark.parametrize(
    ("claim", "setting", "reason", "figure"),
    [
        ("rop-recovery", "C=1.5", "the paper gives no C", "successes"),
        ("rop-recovery", "d=8", "must be below d²", "successes"),
        ("noisy-recovery", "noise=1000", "above the theorem's τ", "error in W"),
        ("noisy-recovery", "norm_bound=1", "assumes B ≥ 2", ""),
    ],
)
def test_outside_the_hypotheses(audit, claim, setting, reason, figure):
    words = (f"--claims-id={claim}", f"--claims-set={setting}", "--claims-profile=quick")
    done = audit(*words, "-k", "success_rate and rank-1 or noisy and typical")
    found = done.claim(claim)
    assert (done.status, found["verdict"]) == (0, "not-applicable")
    assert reason in found["reason"]
    assert found["headline"]["name"].startswith(figure)


def test_labels_at_a_tiny_eps_and_bound(audit):
    settings = (f"--claims-set={s}" for s in ("d=24", "eps=1e-12", "norm_bound=0.01"))
    done = audit("--claims-id=label-recovery", *settings, "--claims-profile=quick", "-k", "typical")
    assert (done.status, done.verdicts) == (0, {"label-recovery": "holds"})


def corners(entry, ends):
    """Each setting at an end of its range, with the checks that depend on it."""
    checks = [c.name.replace("-", "_") for c in entry.checks if c.uses_settings]
    for name, setting in entry.claim.settings.items():
        for end in ends:
            value = type(setting.default)(getattr(setting, end))
            words = [f"--claims-id={entry.claim.id}", f"--claims-set={name}={value}"]
            yield [*words, "--claims-profile=quick", *["-k", " or ".join(checks)] * bool(checks)]


def is_sound(claim, words, status, output):
    """Only a constant below the sharp one makes a statement false."""
    if status == 4:
        return f"ERROR: {claim}: " in output
    return status == any(f"--claims-set={s}" in words for s in ("lipschitz=0.001", "constant=0.1"))


@pytest.mark.slow
@pytest.mark.parametrize("entry", load_catalogue().values(), ids=lambda entry: entry.claim.id)
def test_the_low_end_of_every_range(audit, entry):
    """The high ends take too long for CI: python -m tests.measure.corners runs them."""
    for words in corners(entry, ["low"]):
        done = audit(*words, "--tb=line")
        assert is_sound(entry.claim.id, words, done.status, done.output), done.output
