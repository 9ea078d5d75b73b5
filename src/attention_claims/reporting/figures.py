"""The report's figures. Each draws on a blank figure and returns its one-line reading."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from attention_claims.reporting.benchmarks import sweeps, swept, tables
from attention_claims.results.measurements import Benchmarks
from attention_claims.results.numbers import Stored, decimal, figure
from attention_claims.results.records import CheckResult, Results

# From Okabe and Ito's palette, which readers with any colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BOUND = {"color": "#444444", "linestyle": "--", "linewidth": 1.2}


class NoData(Exception):
    """The results lack what a figure needs, as when its claim failed."""


@dataclass(frozen=True)
class Data:
    claims: Results
    benchmarks: Benchmarks

    def checks(self, claim_id: str) -> list[CheckResult]:
        return [c for claim in self.claims.claims if claim.id == claim_id for c in claim.checks]

    def series(self, claim_id: str, name: str) -> list[Any]:
        for check in self.checks(claim_id):
            if check.verdict == "holds" and name in check.series:
                return list(check.series[name])
        raise NoData(f'{claim_id} has no series "{name}"')

    def observed(self, claim_id: str, name: str) -> Any:
        for check in self.checks(claim_id):
            for observation in check.observations:
                if observation.name == name:
                    return observation
        raise NoData(f'{claim_id} has no observation "{name}"')


def log10(value: Stored) -> float:
    """Works far below what float64 can hold. An exact 0 is left out of a plot."""
    return float(decimal(value).log10()) if decimal(value) else math.nan


def column(rows: list[Any], key: str, scale: Callable[[Any], float] = float) -> list[float]:
    return [scale(row[key]) for row in rows]


def finish(axes: Any, x: str, y: str, title: str = "") -> None:
    axes.set(xlabel=x, ylabel=y, title=title)
    axes.grid(color="#e5e5e5", linewidth=0.6)
    axes.spines[["top", "right"]].set_visible(False)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize=9)


def precision(canvas: Any, data: Data) -> str:
    """Error against working precision"""
    losses = []
    panels = (("exact-recovery", "one head"), ("multi-head-recovery", "three heads"))
    for axes, (claim, title) in zip(canvas.subplots(1, 2), panels, strict=True):
        rows = data.series(claim, "error by precision")
        digits, errors = column(rows, "digits"), column(rows, "error", log10)
        axes.plot(digits, column(rows, "bound", log10), label="required", **BOUND)
        axes.plot(digits, errors, "o", color=COLOURS[0], label="measured")
        finish(axes, "working precision, digits", "log₁₀ relative error", title)
        losses.append(max(map(sum, zip(digits, errors, strict=True))))
    return (
        f"The error follows the precision: at worst, one head loses {losses[0]:.1f} digits and "
        f"three heads lose {losses[1]:.1f}."
    )


def queries(canvas: Any, data: Data) -> str:
    """Queries against d"""
    learners = {
        function: cases
        for (function, parameter, baseline), cases in sweeps(data.benchmarks).items()
        if parameter == "d" and not baseline and cases[0].free_parameters
    }
    if not learners:
        raise NoData("no sweep over d passed")
    height = math.ceil(len(learners) / 3)
    canvas.set_size_inches(9, 2.5 * height)
    for k, (function, cases) in enumerate(learners.items()):
        axes, d = canvas.add_subplot(height, 3, k + 1), swept(cases)
        floor, measured = ("free parameters", "queries") if k == 0 else (None, None)
        axes.loglog(d, [case.free_parameters for case in cases], label=floor, **BOUND)
        axes.loglog(d, [case.queries for case in cases], "o", color=COLOURS[0], label=measured)
        axes.set_xticks(d, map(str, d))
        axes.minorticks_off()
        finish(axes, "d", "queries" if k % 3 == 0 else "")
        axes.set_title(function, fontsize=10)
    ratios = [cases[-1].queries / (cases[-1].free_parameters or 1) for cases in learners.values()]
    return (
        f"At the largest d, the learners spend from {figure(min(ratios))} to {figure(max(ratios))} "
        "queries for each free parameter."
    )


def phase_transition(canvas: Any, data: Data) -> str:
    """The phase transition of nuclear-norm recovery"""
    axes, rows = canvas.subplots(), data.series("rop-recovery", "success by C")
    for k, (d, r) in enumerate(dict.fromkeys((row["d"], row["r"]) for row in rows)):
        own, colour = [row for row in rows if (row["d"], row["r"]) == (d, r)], COLOURS[k % 6]
        C, rate = column(own, "C"), [row["solved"] / row["trials"] for row in own]
        axes.plot(C, rate, "o-", color=colour, label=f"d = {d}, r = {r}")
        axes.fill_between(
            C, column(own, "low"), column(own, "high"), color=colour, alpha=0.13, lw=0
        )
    axes.axhline(1, label="the theorem's limit, for large C", **BOUND)
    finish(axes, "C = m/(2rd)", "success rate, with its 95% interval")
    last = max((row["C"] for row in rows if row["solved"] < row["trials"]), default=0)
    stopped = sum(row["gave_up"] for row in rows)
    return (
        f"The highest C at which any of {rows[0]['trials']} trials failed is {last:g}. In all, "
        f"{stopped} trials failed because the solver gave up."
    )


def clipped_logit(canvas: Any, data: Data) -> str:
    """The slope of the clipped logit"""
    axes, rows = canvas.subplots(), data.series("clipped-logit", "slope")
    sharp = data.observed("clipped-logit", "sharp constant").value
    constant = data.observed("clipped-logit", "largest slope").bound
    axes.axhline(constant, label=f"the lemma's constant, {constant:g}", **BOUND)
    axes.axhline(sharp, color=COLOURS[1], linestyle=":", label=f"the sharp constant, {sharp:.5f}")
    axes.plot(column(rows, "alpha"), column(rows, "slope"), color=COLOURS[0], label="measured")
    finish(axes, "α", "slope of the clipped logit")
    steepest = max(column(rows, "slope"))
    return f"The slope peaks at {steepest:.5f}, at the ends of the interval, and is 0 outside it."


def noise(canvas: Any, data: Data) -> str:
    """Error against noise"""
    left, right = canvas.subplots(1, 2)
    one = data.series("noisy-recovery", "error by noise")
    left.loglog(column(one, "tau"), column(one, "bound"), label="the theorem's bound", **BOUND)
    left.loglog(column(one, "tau"), column(one, "error"), "o", color=COLOURS[0], label="measured")
    finish(left, "noise τ", "‖Ŵ − W‖ under hostile noise", "one head")

    many = data.series("multi-head-stability", "error by noise")
    C, taus = data.observed("multi-head-stability", "C").value, column(many, "tau", log10)
    right.plot(taus, [tau + log10(C) for tau in taus], label="slope 1", **BOUND)
    right.plot(taus, column(many, "error", log10), "o", color=COLOURS[0], label="measured")
    finish(right, "log₁₀ noise τ", "log₁₀ relative error", "several heads")
    return (
        f"Both are linear in τ. One head uses {one[0]['error'] / one[0]['bound']:.0%} "
        "of its bound; "
        f"several heads multiply the noise by {figure(C, 2)}."
    )


def digits_lost(canvas: Any, data: Data) -> str:
    """Digits lost against the number of heads"""
    axes, rows = canvas.subplots(), data.series("multi-head-recovery", "digits lost")
    heads = column(rows, "heads")
    axes.plot(heads, column(rows, "allowed"), label="allowed by the check", **BOUND)
    axes.plot(heads, column(rows, "lost"), "o-", color=COLOURS[0], label="measured, median")
    axes.axhline(53 * math.log10(2), color=COLOURS[1], linestyle=":", label="all of float64")
    finish(axes, "heads H", "digits lost")
    slope = data.observed("multi-head-recovery", "digits lost for each head").value
    return f"Each head costs about {slope:.1f} digits."


def run_time(canvas: Any, data: Data) -> str:
    """Run time against size"""
    found, ratios = sweeps(data.benchmarks), []
    functions = ("learn_single_head", "min_nuclear_norm", "learn_multi_head")
    for axes, function in zip(canvas.subplots(1, 3), functions, strict=True):
        curves = {key[2]: cases for key, cases in found.items() if key[:2] == (function, "d")}
        if None not in curves:
            raise NoData(f"the sweep of {function} over d did not pass")
        times = {
            name: dict(zip(swept(cases), (case.seconds for case in cases), strict=True))
            for name, cases in curves.items()
        }
        for colour, (name, seconds) in zip(COLOURS, times.items(), strict=False):
            axes.loglog(
                list(seconds), list(seconds.values()), "o-", color=colour, label=name or "ours"
            )
            if name and (shared := max(set(seconds) & set(times[None]), default=0)):
                ratios.append(
                    f"{seconds[shared] / times[None][shared]:.0f} times faster than {name} at "
                    f"d = {shared}"
                )
        (*_, small, large), sweep = times[None], curves[None][0].sweep
        exponent = sweep.time_exponent if sweep else 0
        end = times[None][large]
        axes.loglog(
            [small, large],
            [end * (small / large) ** exponent, end],
            label=f"predicted slope {exponent:g}",
            **BOUND,
        )
        axes.set_ylim(top=20 * axes.get_ylim()[1])  # room for the legend
        axes.minorticks_off()
        axes.set_xticks(list(times[None]), map(str, times[None]))
        finish(axes, "d", "seconds, with the oracle", function)
    return f"Ours is {', and '.join(ratios)}." if ratios else "No baseline was timed."


def float64_success(canvas: Any, data: Data) -> str:
    """Success against the number of heads, with float64 answers"""
    studies = {table.title: table.rows for table in tables(data.benchmarks)}
    rows: Any = studies.get("Success in float64")
    if not rows:
        raise NoData("the study was not run")
    axes, methods = canvas.subplots(), [key for key in rows[0] if key not in ("H", "trials")]
    axes.axhline(1, label="promised in exact arithmetic", **BOUND)
    for colour, method in zip(COLOURS, methods, strict=False):
        rates = [row[method] / row["trials"] for row in rows]
        axes.plot(column(rows, "H"), rates, "o-", color=colour, label=method)
    finish(axes, "heads H", "success rate")
    last = rows[-1]
    counts = "; ".join(f"{method}: {last[method]}" for method in methods)
    return f"Successes of {last['trials']} at H = {last['H']}. {counts}."


FIGURES = [
    precision,
    queries,
    phase_transition,
    clipped_logit,
    noise,
    digits_lost,
    run_time,
    float64_success,
]


def render(draw: Callable[[Any, Data], str], data: Data) -> tuple[bytes, str]:
    """A figure as a PNG, and its reading. The opaque background suits light and dark pages."""
    canvas, image = Figure(figsize=(9, 3.6), layout="constrained"), io.BytesIO()
    reading = draw(canvas, data)
    canvas.savefig(image, format="png", dpi=110, facecolor="white", metadata={"Software": None})
    return image.getvalue(), reading
