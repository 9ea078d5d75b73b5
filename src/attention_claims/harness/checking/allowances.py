"""What rounding and bad luck may cost each function. The theorems are about exact arithmetic.

These figures are ours. Each is declared once, here, and docs/contract.md lists them.
"""

from dataclasses import replace

from attention_claims.harness.checking import conditioning, luck
from attention_claims.harness.checking.terms import (
    Allowance,
    ByDecoding,
    BySaturation,
    BySolver,
    FromLabels,
    UnderNoise,
)

# The paper's Gaussian probes typically lose 1 to 4 digits, and k more once in 10^k times. This
# leaves them 7 of float64's 16 digits, which float32 arithmetic fails, and 4 of float32's 7. With
# thousands of probes, the worst one loses a digit more. At high precision a fault costs tens of
# digits, so more room costs no power.
_ONE_HEAD = Allowance(
    float64=1e-9,
    float32=1e-3,
    digits_lost=10,
    wide=(18, 1e-8, 3e-2),
    conditioning=conditioning.probes,
    luck=luck.with_probes,
    fits=True,
    instances=600,
    sizes={"d": (9, 65)},
)

# cvxpy's default solver is good to about 1e-5, and a failed recovery is off by about 0.1. In
# float32, probes that lose 4 of their 7 digits leave the solver data that are good to 1e-3.
_CONVEX = Allowance(
    float64=1e-3,
    float32=1e-2,
    conditioning=conditioning.spectrum,
    luck=luck.with_measurements,
    success_rate=0.99,
    instances=150,
    sizes={"d": (12, 40), "rank": (3, 4)},
    ranges={"C": (4, 5)},
)

_NOISY = UnderNoise(
    float32=1e-6,
    digits_lost=2,
    instances=300,
    sizes={"d": (9, 33)},
    ranges={"eps_w": (1e-9, 0.99), "eps_v": (1e-9, 0.99)},
    precisions=(80,),
)

# Two heads in float64 usually beat 1e-3, and a mislabelled head is off by about 1.
_SEVERAL_HEADS = ByDecoding(
    float64=1e-3,
    float32=1e-3,
    digits_lost=24,
    conditioning=conditioning.unaffected,
    luck=luck.with_rounding,
    norm=2,
    steep=1e-3,
    instances=110,
    sizes={"d": (4, 12), "heads": (4, 7)},
    precisions=(150, 300, 1000),
)

ALLOWANCES: dict[str, Allowance] = {
    # A thousand terms with scores of order 1, each rounded to 1e-16, or to 6e-8 in float32.
    "attention": Allowance(
        float64=1e-12,
        float32=1e-4,
        digits_lost=4,
        conditioning=conditioning.scores,
        instances=300,
        sizes={"d": (6, 65), "heads": (4, 17), "tokens": (9, 1030)},
        precise_every=4,
    ),
    # α is rounded and the slope is 4, so this allows 18 roundings of 1.1e-16, or of 6e-8.
    "clipped_logit": Allowance(
        float64=2e-15,
        float32=1.1e-6,
        digits_lost=2,
        conditioning=conditioning.unaffected,
        skips=("large",),
        instances=1000,
        precisions=(30, 100, 300, 1000),
        precise_every=4,
    ),
    "min_nuclear_norm": _CONVEX,
    "learn_single_head": replace(_ONE_HEAD, precisions=(30, 100, 300, 1000)),
    "learn_orthogonal_heads": replace(
        _ONE_HEAD, instances=200, sizes={"d": (9, 49), "heads": (4, 9)}
    ),
    # One digit more, for the conditioning of r random columns.
    "learn_low_rank_optimal": replace(
        _ONE_HEAD,
        float64=1e-8,
        float32=1e-2,
        digits_lost=11,
        wide=(25, 1e-8, 1e-1),
        instances=300,
        sizes={"d": (9, 129), "rank": (4, 17)},
    ),
    "learn_low_rank": BySolver(
        float64=1e-3,
        float32=1e-2,
        conditioning=conditioning.probes_for_a_solver,
        luck=luck.with_probes,
        success_rate=0.99,
        norm=1,
        steep=1e-3,
        instances=140,
        sizes=_CONVEX.sizes,
        ranges=_CONVEX.ranges,
    ),
    "learn_noisy": _NOISY,
    "learn_noisy_margin_free": replace(_NOISY, instances=450),
    "learn_noisy_sharp": _NOISY,
    "learn_from_labels": FromLabels(
        float32=1e-6, digits_lost=2, instances=60, sizes={"d": (5, 17)}, precisions=(40,)
    ),
    "learn_multi_head": _SEVERAL_HEADS,
    "learn_multi_head_stable": replace(
        _SEVERAL_HEADS, instances=50, sizes={"d": (3, 12), "heads": (3, 7)}
    ),
    # A gradient from nearby queries may cost half of the digits, and its fit a few more. A score
    # of 30 leaves float64 three digits of its own.
    "learn_transformer": Allowance(
        float64=1e-5,
        digits_lost=60,
        conditioning=conditioning.kinks,
        luck=luck.with_rounding,
        success_rate=0.99,
        norm=2,
        steep=1e-3,
        instances=70,
        sizes={"d": (4, 17), "units": (6, 17)},
        precisions=(100,),
    ),
    "learn_multi_head_transformer": replace(
        _SEVERAL_HEADS,
        conditioning=conditioning.kinks,
        success_rate=0.99,
        float64_heads=1,
        walks=True,
        instances=18,
        reliable_at={"heads": 1, "units": 1},
        sizes={"d": (3, 8), "heads": (2, 4), "units": (3, 9)},
        precisions=(160,),
    ),
    # Without its polish the procedure reaches about 1e-8.
    "learn_multi_head_by_saturation": BySaturation(
        float64=1e-6,
        conditioning=conditioning.unaffected,
        luck=luck.with_search,
        success_rate=0.99,
        norm=2,
        instances=20,
        sizes={"d": (5, 40), "heads": (4, 9)},
    ),
}
