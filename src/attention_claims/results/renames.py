"""Our own renames since the releases, so that a baseline from then still finds each check."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict, replace

from attention_claims.results.records import CheckResult, ClaimResult, Results
from attention_claims.results.verdicts import FAILING, Verdict, worst

FIGURES = {
    "residue": "difference",
    "upper limit at C = 1.5": "upper limit at C = 1.5, less the lower one at 3.5",
}
"""The start of a figure's name, then and now."""

SUCCESSORS = {
    "guarantee[typical]": """both-bounds-hold both-within-eps count-and-length count-and-recovery
        heads-known many-heads-in-float64 whole-transformer""",
    "guarantee[corners]": "degenerate-programs",
    "guarantee[structured]": """attention-at-any-length edge-case every-pattern-in-v few-heads
        matches-the-definition one-head one-head-under-noise only-a-bound-on-the-heads
        error-is-bounded-by-the-noise search-for-a-steep-pair search-for-a-wrong-head
        search-for-a-wrong-value""",
    "guarantee[steep]": "steep-heads",
    "guarantee[reliable]": "first-tries-succeed is-reliable",
    "guarantee[large]": "attention-when-wide wide-head wide-heads wide-program wide-transformer",
    "guarantee[precise]": """attention-follows-the-precision bounds-far-below-float64
        eps-far-below-float64 error-follows-precision follows-the-precision""",
    "proof-steps": "proof-steps",  # it now keeps to the settings
}
"""Each check of today, and the released checks that it took over."""

TYPICAL, RELIABLE = "guarantee[typical]", "guarantee[reliable]"

NEW_BOUNDS = ("attention-at-huge-scores",)
"""Checks that keep their names, and now take their bounds from the function's allowance."""

TOO_COARSE = "float32 cannot meet the theorem here"
"""How the releases said that a check does not apply to code that declares float32."""

RESTATED = """two-token-identity exact-recovery transformer-recovery rop-recovery low-rank-recovery
    clipped-logit noisy-recovery label-recovery orthogonal-heads multi-head-recovery
    multi-head-stability multi-head-transformer optimal-low-rank margin-free-noise
    multi-head-saturation"""
"""The claims that this concerns. A user's own claim may have checks of the same names."""

DROPPED = {
    "two-token-identity": ["difference of the first value"],
    "rop-recovery": ["spectral norm off it"],
    "clipped-logit": ["clipping-moves-no-point-away"],
    "noisy-recovery": ["v_i² ≥ μ²"],
    "label-recovery": ["difference at every size"],
    "multi-head-non-identifiability": ["one-function-for-every-split", "difference of a swap"],
    "canonical-form": ["difference of merging"],
    "multi-head-saturation": ["wrong models"],
}
"""Checks and figures that could not fail. Each claim's other checks say all that they did."""


class Inherited(CheckResult, kw_only=True):
    """What released checks say about the check that took them over, which tries other instances.

    Attributes:
        may_fail: The implementation was known to fail on instances that this check may try.
        may_skip: The implementation works in float32, which may be too coarse for those instances.
    """

    may_fail: bool = False
    may_skip: bool = False


def current_name(figure: str) -> str:
    for then, now in FIGURES.items():
        if figure.startswith(then):
            return now + figure.removeprefix(then)
    return figure


def with_current_checks(baseline: Results) -> Results:
    """The baseline, with each released check under the name of its successor."""
    return replace(baseline, claims=[replace(c, checks=list(_checks(c))) for c in baseline.claims])


def _checks(claim: ClaimResult) -> Iterator[CheckResult]:
    is_restated = claim.id in RESTATED.split() and all(c.check != "guarantee" for c in claim.checks)
    taken_over = {
        successor: [check for check in claim.checks if check.check in names.split()]
        for successor, names in (SUCCESSORS.items() if is_restated else ())
    }
    dropped = DROPPED.get(claim.id, [])
    for check in claim.checks:
        if check.check not in dropped and not any(check in old for old in taken_over.values()):
            kept = [o for o in check.observations if current_name(o.name) not in dropped]
            kind = Inherited if is_restated and check.check in NEW_BOUNDS else CheckResult
            yield kind(**asdict(replace(check, observations=kept)))

    for successor, old in taken_over.items():
        # Only at the settings are the instances of then and now alike. Elsewhere, a check may
        # meet any failure that was known.
        is_alike = successor == TYPICAL and old
        witnesses = old + taken_over[RELIABLE] if is_alike else claim.checks
        figures = [o for check in old for o in check.observations if is_alike]
        changes: dict[str, Any] = {
            "name": successor,
            "verdict": worst(check.verdict for check in old) if old else Verdict.NOT_APPLICABLE,
            "observations": sorted(figures, key=lambda observation: observation.severity),
            "may_fail": any(check.verdict in FAILING for check in witnesses),
            "may_skip": any(TOO_COARSE in (check.reason or "") for check in claim.checks),
        }
        yield Inherited(**asdict((old or claim.checks)[0]) | changes)
