"""The sweeps, with the exponents that the reference's code predicts for each.

Time and memory are the learner's own, without the oracle's. Handing d² probes of width d to the
oracle is the learner's work, so d³ is the least that a learner of a full W can take. Where a higher
power has so small a constant that it rules only at sizes that nobody runs, `term` names it.
"""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from attention_claims.benchmarks import baselines, problems
from attention_claims.benchmarks.quick_oracle import with_quick_oracle
from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.running.loading import Loaded


@dataclass(frozen=True)
class Scaling:
    """One problem at several sizes of one parameter.

    Attributes:
        larger: The sizes that --full-size adds.
        memory: `None` where the memory is inside GMP, FLINT or SCS, which tracemalloc cannot see.
        overhead: The exponent of the interpreter's cost: 1 where it is paid for each of d columns.
        fixed: The problem's other parameters, where they are not its defaults.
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
    overhead: float = 0
    hidden_by: str | None = None
    precise: bool = False
    fixed: Mapping[str, int] = field(default_factory=dict)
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
        instance, within, parameters = self.problem(draw, **self.fixed, **{self.parameter: size})
        return with_quick_oracle(instance), within, parameters


PROBES = "d² probes of width d are built"
SOLVER = "m = 8rd: the Gram matrix takes m²d, its factor m³, and each iteration md² + m² + d³"
PRODUCTS = "GMP multiplies n digits in about n^1.6 steps at these lengths"
DECODINGS = "2d² − 1 decodings; the solves' d³ would rule only in the thousands"
ROTATED = "each probe is carried from its basis to the tokens', by a product with that basis"
FAST_PRODUCTS = "The products run in the BLAS, so building the probes, d³, still takes a share"

# fmt: off
SWEEPS = [
    Scaling("learn_single_head", problems.single_head, "d",
            (64, 104, 168, 272), (348, 444, 564, 720),
            queries=2, time=3, overhead=1, memory=2, term=PROBES),
    Scaling("learn_single_head", problems.single_head, "digits",
            (2500, 4000, 6400, 10_000), (), fixed={"d": 3}, precise=True,
            queries=0, time=1.6, memory=None, term=PRODUCTS),
    Scaling("min_nuclear_norm", problems.nuclear_norm, "d",
            (16, 24, 36, 54), (84, 112, 148, 192, 252),
            queries=None, time=3, memory=2, term=SOLVER),
    Scaling("min_nuclear_norm", problems.nuclear_norm, "d",
            (10, 14, 18), (26, 32, 39, 47, 56),
            baseline=("cvxpy with SCS", baselines.min_nuclear_norm_scs),
            queries=None, time=4, memory=None, term="the dense m × d² system is factored in m²d²",
            hidden_by="SCS's iterations, at md² each, outweigh its one factorisation"),
    Scaling("learn_low_rank", problems.low_rank, "d",
            (16, 24, 36, 54), (84, 112, 148, 192, 252),
            queries=1, time=3, memory=2, term=SOLVER),
    Scaling("learn_low_rank", problems.low_rank, "r",
            (1, 2, 3), (4, 5, 6, 8), fixed={"d": 68},
            queries=1, time=3, memory=2, term=SOLVER,
            hidden_by="The iterations outweigh the one factorisation, and get fewer as m nears d²"),
    Scaling("learn_noisy", problems.noisy, "d",
            (48, 76, 120, 192), (256, 340, 452, 600),
            queries=2, time=3, overhead=1, memory=2, term=PROBES),
    Scaling("learn_from_labels", problems.labels, "d",
            (20, 32, 50, 80), (132, 164, 204, 252, 312), fixed={"bits": 3},
            queries=2, time=3, overhead=1, memory=2, term=f"{PROBES}, log d times"),
    Scaling("learn_from_labels", problems.labels, "bits",
            (10, 15, 21, 29, 40), (), fixed={"d": 8},
            queries=1, time=1, memory=0, term="each score takes bits + log₂(12d) bisections"),
    Scaling("learn_orthogonal_heads", problems.orthogonal, "d",
            (40, 64, 100, 160), (248, 312, 392, 492, 616),
            queries=2, time=4, overhead=1, memory=2, term=f"{ROTATED}: d⁴/H²",
            hidden_by=FAST_PRODUCTS),
    Scaling("learn_orthogonal_heads", problems.orthogonal, "H",
            (3, 4, 6), (1, 2), fixed={"d": 300},
            queries=-1, time=-2, memory=1, term=f"{ROTATED}: d⁴/H²"),
    Scaling("learn_multi_head", problems.multi_head, "d",
            (2, 3, 4, 6), (9, 13, 18, 25, 34), precise=True,
            queries=2, time=2, memory=2, term=DECODINGS),
    Scaling("learn_multi_head", problems.multi_head, "d",
            (1, 2, 3), (4, 6, 9), precise=True,
            baseline=("plain mpmath", baselines.learn_multi_head_plain),
            queries=2, time=2, memory=None, term="2d² − 1 decodings"),
    Scaling("learn_multi_head", problems.multi_head, "H",
            (3, 5, 7, 10), (16, 22, 29, 38, 48), fixed={"d": 2, "digits": 700}, precise=True,
            queries=1, time=3, memory=2, term="each decoding eliminates in an H × H matrix",
            hidden_by="A decoding's many H² steps in Python still take a share"),
    Scaling("learn_multi_head", problems.multi_head, "digits",
            (2500, 4000, 6400, 10_000), (), fixed={"d": 2, "H": 2}, precise=True,
            queries=0, time=1.6, memory=None, term=PRODUCTS),
    Scaling("learn_multi_head_stable", problems.multi_head_stable, "d",
            (2, 3, 4, 6), (9, 13, 18, 25, 34), precise=True,
            queries=2, time=2, memory=2, term=DECODINGS),
    Scaling("learn_transformer", problems.transformer, "d",
            (32, 54, 90, 150), (320, 392, 480, 588, 720), fixed={"m": 2},
            queries=2, time=3, overhead=1, memory=2,
            term=f"{PROBES}, and each linear piece takes a solve"),
    Scaling("learn_transformer", problems.transformer, "m",
            (3, 5, 8), (13, 22, 36),
            queries=1, time=1, memory=1,
            term="a few pieces for each kink; comparing units, m², would rule in the hundreds"),
    Scaling("learn_low_rank_optimal", problems.optimal_low_rank, "d",
            (80, 128, 200, 320), (600, 780, 1020, 1320, 1720), fixed={"r": 2},
            queries=1, time=3, overhead=1, memory=2,
            term="two QR factorisations and two solves",
            hidden_by="The factorisations run in the BLAS, so d batches of O(d) work take a share"),
    Scaling("learn_low_rank_optimal", problems.optimal_low_rank, "r",
            (20, 40, 80), (112, 152, 204, 272), fixed={"d": 320},
            queries=1, time=1, memory=0, term="2rd probes of width d are built",
            hidden_by="The d³ of the random bases and the solves does not depend on r"),
    Scaling("learn_noisy_margin_free", problems.margin_free, "d",
            (32, 50, 76, 116), (168, 216, 276, 352, 448),
            queries=2, time=4, overhead=1, memory=2, term=ROTATED, hidden_by=FAST_PRODUCTS),
    Scaling("learn_multi_head_by_saturation", problems.saturation, "d",
            (36, 60, 100), (216, 280, 364, 472, 612), fixed={"H": 2},
            queries=2, time=3, overhead=1, memory=2, term=f"for each head, {PROBES}"),
    Scaling("learn_multi_head_by_saturation", problems.saturation, "H",
            (2, 3, 4), (6, 9, 12), fixed={"d": 40},
            queries=1, time=1, memory=1, term=f"for each head, {PROBES}"),
    Scaling("learn_multi_head_transformer", problems.multi_head_transformer, "d",
            (1, 2, 3), (11, 14, 18, 23, 29), precise=True,
            queries=2, time=3, overhead=1, memory=None,
            term="each linear piece evaluates H heads, at d² each, on Hd queries",
            hidden_by="The number of walks differs from model to model"),
]
# fmt: on
