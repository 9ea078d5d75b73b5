"""The sweeps, with the exponents that the reference's code predicts for each.

Time and memory are the learner's own, without the oracle's. Handing d² probes of width d to the
oracle is the learner's work, so d³ is the least that a learner of a full W can take. Where a higher
power has so small a constant that it rules only at sizes that nobody runs, `term` names it.
"""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from attention_claims.benchmarks import problems
from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.running.loading import Loaded
from attention_claims.reference import textbook


@dataclass(frozen=True)
class Scaling:
    """One problem at several sizes of one parameter.

    Attributes:
        sizes: Those of the default run, which the gate compares.
        larger: The costlier sizes that --full-size adds, at which the leading term rules.
        memory: `None` where the memory is inside GMP, FLINT or SCS, which tracemalloc cannot see.
        hidden_by: What still takes a large share of the time at the larger sizes.
        fixed: The problem's other parameters, where they are not its defaults.
        fixed_larger: Those that differ at the larger sizes, to keep the other terms small.
    """

    function: str
    problem: Callable[..., problems.Problem]
    parameter: str
    sizes: tuple[int, ...]
    larger: tuple[int, ...]
    _: KW_ONLY
    queries: float | None
    time: float
    memory: float | None
    term: str
    hidden_by: str | None = None
    precise: bool = False
    fixed: Mapping[str, int] = field(default_factory=dict)
    fixed_larger: Mapping[str, int] = field(default_factory=dict)
    baseline: tuple[str, Callable[..., Any]] | None = None

    @property
    def name(self) -> str:
        by = f"-{self.baseline[0].replace(' ', '-')}" if self.baseline else ""
        return f"{self.problem.__name__}{by}-{self.parameter}"

    def applies_to(self, loaded: Loaded) -> bool:
        """At these sizes float32 has no digits left, nor has float64 for paper B's learners."""
        if self.precise:
            has_precision = self.function in loaded.arbitrary_precision
        else:
            has_precision = self.function not in loaded.float32
        return self.function in loaded.functions and has_precision

    def instance(self, draw: Draw, size: int) -> problems.Problem:
        given = {**self.fixed, **(self.fixed_larger if size in self.larger else {})}
        return self.problem(draw, **given, **{self.parameter: size})


PROBES = "d² probes of width d are built"
SOLVER = "m ∝ rd: the Gram matrix's factor takes m³, and d/√m iterations each take md² + m² + d³"
FINISH = "The Gauss–Newton finish, at d² a product, takes a share at the smaller sizes"
PRODUCTS = "GMP multiplies and divides n digits in about n^1.6 steps at these lengths"
DECODINGS = "2d² − 1 decodings; the solves' d³ would rule only in the thousands"
ROTATED = "each probe is carried from its basis to the tokens', by a product with that basis"
FAST_PRODUCTS = "The products run in the BLAS, so building the probes, d³, still takes a share"
DIGITS = (2500, 3500, 5000), (7000, 10_000)
SHORT_NUMBERS = "The interpreter's share is still large at 10,000 digits, an oracle's limit"

# fmt: off
SWEEPS = [
    Scaling("learn_single_head", problems.single_head, "d",
            (64, 104, 168, 272), (320, 460, 660, 950, 1360),
            queries=2, time=3, memory=2, term=PROBES),
    Scaling("learn_single_head", problems.single_head, "digits",
            *DIGITS, fixed={"d": 6}, precise=True,
            queries=0, time=1.6, memory=None, term=PRODUCTS, hidden_by=SHORT_NUMBERS),
    Scaling("min_nuclear_norm", problems.nuclear_norm, "d",
            (16, 24, 36, 54), (64, 90, 128, 180, 256),
            queries=None, time=3.5, memory=2, term=SOLVER, hidden_by=FINISH),
    Scaling("min_nuclear_norm", problems.nuclear_norm, "d",
            (13, 15, 18), (32, 42, 56, 73, 96),
            baseline=("cvxpy with SCS", textbook.min_nuclear_norm),
            queries=None, time=4, memory=None, term="the dense m × d² system is factored in m²d²",
            hidden_by="SCS's iterations, at md² each, outweigh its one factorisation"),
    Scaling("learn_low_rank", problems.low_rank, "d",
            (16, 24, 36, 54), (64, 90, 128, 180, 256),
            queries=1, time=3.5, memory=2, term=SOLVER, hidden_by=FINISH),
    Scaling("learn_low_rank", problems.low_rank, "r",
            (1, 2, 3), (5, 6, 8, 10, 12), fixed={"d": 68, "C": 4}, fixed_larger={"d": 128},
            queries=1, time=3, memory=2, term=SOLVER,
            hidden_by="The steps in r² take as long as the factorisation, up to the limit on m"),
    Scaling("learn_noisy", problems.noisy, "d",
            (48, 76, 120, 192), (320, 440, 600, 820, 1120),
            queries=2, time=3, memory=2, term=PROBES),
    Scaling("learn_from_labels", problems.labels, "d",
            (20, 32, 50, 80), (180, 230, 295, 375, 480), fixed={"bits": 3},
            queries=2, time=3, memory=2, term=f"{PROBES}, log d times"),
    Scaling("learn_from_labels", problems.labels, "bits",
            (10, 20, 40), (60, 108, 196, 354, 640), fixed={"d": 3, "digits": 220}, precise=True,
            queries=1, time=1, memory=None, term="each score takes bits + log₂(12d) bisections"),
    Scaling("learn_orthogonal_heads", problems.orthogonal, "d",
            (40, 64, 100, 160), (312, 400, 510, 650, 830),
            queries=2, time=4, memory=2, term=f"{ROTATED}: d⁴/H²", hidden_by=FAST_PRODUCTS),
    Scaling("learn_orthogonal_heads", problems.orthogonal, "H",
            (12, 8, 6), (5, 4, 3, 2, 1), fixed={"d": 192}, fixed_larger={"d": 600},
            queries=-1, time=-2, memory=1, term=f"{ROTATED}: d⁴/H²", hidden_by=FAST_PRODUCTS),
    Scaling("learn_multi_head", problems.multi_head, "d",
            (2, 3, 4, 6), (8, 13, 22, 38, 64), precise=True,
            queries=2, time=2, memory=2, term=DECODINGS),
    Scaling("learn_multi_head", problems.multi_head, "d",
            (1, 2, 3), (4, 6, 10, 16, 26), precise=True,
            baseline=("plain mpmath", textbook.learn_multi_head),
            queries=2, time=2, memory=None, term="2d² − 1 decodings"),
    Scaling("learn_multi_head", problems.multi_head, "H",
            (3, 5, 7, 10), (20, 27, 36, 48, 64), fixed={"d": 2, "digits": 900}, precise=True,
            queries=1, time=3, memory=2, term="each decoding eliminates in an H × H matrix",
            hidden_by="A decoding's H² steps in Python take a share, up to the limit of 64 heads"),
    Scaling("learn_multi_head", problems.multi_head, "digits",
            *DIGITS, fixed={"d": 2, "H": 4}, precise=True,
            queries=0, time=1.6, memory=None, term=PRODUCTS, hidden_by=SHORT_NUMBERS),
    Scaling("learn_multi_head_stable", problems.multi_head_stable, "d",
            (2, 3, 4, 6), (8, 13, 22, 38, 64), precise=True,
            queries=2, time=2, memory=2, term=DECODINGS),
    Scaling("learn_transformer", problems.transformer, "d",
            (32, 54, 90, 150), (320, 440, 600, 820, 1120), fixed={"m": 2},
            queries=2, time=3, memory=2, term=f"{PROBES}, and each linear piece takes a solve"),
    Scaling("learn_transformer", problems.transformer, "m",
            (2, 3, 5), (6, 10, 16, 25, 40),
            queries=1, time=1, memory=1,
            term="a few pieces for each kink; comparing units, m², would rule in the hundreds"),
    Scaling("learn_low_rank_optimal", problems.optimal_low_rank, "d",
            (80, 128, 200, 320), (900, 1240, 1700, 2330, 3200), fixed={"r": 2},
            queries=1, time=3, memory=2, term="two QR factorisations and two solves",
            hidden_by="The factorisations run in the BLAS, so d batches of O(d) work take a share"),
    Scaling("learn_low_rank_optimal", problems.optimal_low_rank, "r",
            (16, 40, 100), (160, 226, 320, 452, 640), fixed={"d": 256}, fixed_larger={"d": 800},
            queries=1, time=1, memory=0, term="2rd probes of width d are built",
            hidden_by="The d³ of the random bases and the solves does not depend on r"),
    Scaling("learn_noisy_margin_free", problems.margin_free, "d",
            (32, 50, 76, 116), (200, 264, 350, 460, 610),
            queries=2, time=4, memory=2, term=ROTATED, hidden_by=FAST_PRODUCTS),
    Scaling("learn_multi_head_by_saturation", problems.saturation, "d",
            (36, 60, 100), (280, 380, 520, 700, 960), fixed={"H": 2},
            queries=2, time=3, memory=2, term=f"for each head, {PROBES}"),
    Scaling("learn_multi_head_by_saturation", problems.saturation, "H",
            (2, 3, 4), (5, 8, 13, 20, 32), fixed={"d": 40}, fixed_larger={"d": 128},
            queries=1, time=1, memory=1, term=f"for each head, {PROBES}"),
    Scaling("learn_multi_head_transformer", problems.multi_head_transformer, "d",
            (2, 4, 8), (20, 27, 37, 50, 68), fixed={"m": 1}, precise=True,
            queries=2, time=3, memory=None,
            term="each linear piece evaluates H heads, at d² each, on Hd queries",
            hidden_by="The decodings and each kink's bisection, at d², still take a share"),
]
# fmt: on
