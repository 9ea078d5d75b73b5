"""The report's figures. Each draws on a blank figure and returns the text to go under it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from attention_claims.reporting.benchmarks import tables
from attention_claims.reporting.pages import counted
from attention_claims.reporting.plotting import BOUND, COLOURS, finish, log10
from attention_claims.results.measurements import Benchmarks
from attention_claims.results.numbers import figure
from attention_claims.results.records import CheckResult, Results
from attention_claims.results.scaling import AGREEMENT, curves

PAPER_B = "Paper B's schedules with float64 answers"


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

    def study(self, title: str) -> list[Any]:
        for table in tables(self.benchmarks):
            if table.title == title:
                return list(table.rows)
        raise NoData(f'the study "{title}" was not run')


def column(rows: list[Any], key: str, scale: Callable[[Any], float] = float) -> list[float]:
    return [scale(row[key]) for row in rows]


def precision(canvas: Any, data: Data) -> str:
    losses = []
    panels = (("exact-recovery", "one head"), ("multi-head-recovery", "several heads"))
    for axes, (claim, title) in zip(canvas.subplots(1, 2), panels, strict=True):
        rows = data.series(claim, "error by precision")
        digits, errors = column(rows, "digits"), column(rows, "error", log10)
        axes.plot(digits, column(rows, "bound", log10), label="required", **BOUND)
        axes.plot(digits, errors, "o", color=COLOURS[0], label="measured")
        finish(axes, "working precision, digits", "log₁₀ relative error", title)
        losses.append(max(map(sum, zip(digits, errors, strict=True))))
    return (
        "The same model is recovered with ever more digits. The error keeps falling, as it must "
        f"if the recovery is exact. At worst, one head loses {max(losses[0], 0):.1f} "
        f"digits, and several heads lose {losses[1]:.1f}."
    )


def queries(canvas: Any, data: Data) -> str:
    learners = {
        function: curve.cases
        for (function, parameter, baseline), curve in curves(data.benchmarks).items()
        if parameter == "d"
        and not baseline
        and all(c.free_parameters for c in curve.cases.values())
    }
    if not learners:
        raise NoData("no sweep over d passed")
    height, ratios = math.ceil(len(learners) / 4), []
    canvas.set_size_inches(10, 2.1 * height + 0.3)
    for k, (function, cases) in enumerate(learners.items()):
        axes, d = canvas.add_subplot(height, 4, k + 1), list(cases)
        floor, spent = zip(
            *((c.free_parameters or 1, c.queries) for c in cases.values()), strict=True
        )
        axes.loglog(d, floor, label="free parameters", **BOUND)
        axes.loglog(d, spent, "o", color=COLOURS[0], markersize=4, label="queries")
        ticks = d[0], d[(len(d) - 1) // 2], d[-1]
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        finish(axes, "d", "queries" if k % 4 == 0 else "")
        axes.set_title(function.removeprefix("learn_"), fontsize=10)
        ratios.append(spent[-1] / floor[-1])
    return (
        "Each panel sets a learner's queries beside the number of free parameters that it must "
        f"find. At the largest d, the learners spend from {figure(min(ratios))} to "
        f"{figure(max(ratios))} queries for each free parameter."
    )


def phase_transition(canvas: Any, data: Data) -> str:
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
        "A d × d matrix of rank r is recovered from m = C·2rd measurements, and paper A does not "
        f"say how large C must be. Each point has {rows[0]['trials']} trials. The highest C at "
        f"which a trial failed is {last:g}. The solver gave up in {counted(stopped, 'trial')}."
    )


def clipped_logit(canvas: Any, data: Data) -> str:
    axes, rows = canvas.subplots(), data.series("clipped-logit", "slope")
    sharp = data.observed("clipped-logit", "sharp constant").value
    constant = data.observed("clipped-logit", "largest slope").bound
    axes.axhline(constant, label=f"the lemma's constant, {constant:g}", **BOUND)
    axes.axhline(sharp, color=COLOURS[1], linestyle=":", label=f"the sharp constant, {sharp:.5f}")
    axes.plot(column(rows, "alpha"), column(rows, "slope"), color=COLOURS[0], label="measured")
    finish(axes, "α", "slope of the clipped logit")
    steepest = max(column(rows, "slope"))
    return (
        f"Lemma 6.1 says that the clipped logit magnifies an error at most {constant:g} times. The "
        f"measured slope peaks at {steepest:.5f}, at the ends of the interval that it clips to."
    )


def noise(canvas: Any, data: Data) -> str:
    left, right = canvas.subplots(1, 2)
    one = data.series("noisy-recovery", "error by noise")
    left.loglog(column(one, "tau"), column(one, "bound"), label="the theorem's bound", **BOUND)
    left.loglog(column(one, "tau"), column(one, "error"), "o", color=COLOURS[0], label="measured")
    finish(left, "noise τ", "‖Ŵ − W‖ under hostile noise", "one head")

    many = data.series("multi-head-stability", "error by noise")
    C, taus = data.observed("multi-head-stability", "C").value, column(many, "tau", log10)
    line = [tau + log10(C) for tau in taus]
    right.plot(taus, line, color=COLOURS[1], linestyle=":", label="slope 1")
    right.plot(taus, column(many, "error", log10), "o", color=COLOURS[0], label="measured")
    finish(right, "log₁₀ noise τ", "log₁₀ relative error", "several heads")
    return (
        "Each answer is off by at most τ, and in both panels the error is proportional to τ. With "
        f"one head, the error is {one[0]['error'] / one[0]['bound']:.0%} of what Theorem 6.2 "
        f"allows. With several heads, the relative error is {figure(C, 2)} times the noise."
    )


def noise_withstood(canvas: Any, data: Data) -> str:
    axes, rows, powers = canvas.subplots(), data.series("sharp-noise", "noise withstood"), []
    learners = dict.fromkeys(row["learner"] for row in rows)
    for learner, colour, marker in zip(learners, COLOURS, "os^", strict=False):
        own = [row for row in rows if row["learner"] == learner]
        B, tau = column(own, "B"), column(own, "tau")
        # Hollow, since two learners may stand nearly the same noise.
        axes.loglog(B, tau, marker=marker, fillstyle="none", color=colour, label=learner)
        powers.append(f"{np.polyfit(np.log(B), np.log(tau), 1)[0]:.2f} for {learner}")
    limits = {row["B"]: row["limit"] for row in rows}
    axes.loglog(list(limits), list(limits.values()), label="too much for any learner", **BOUND)
    axes.set_xticks(list(limits), map(str, limits))
    axes.minorticks_off()
    finish(axes, "B, the bound on the norm of W", "largest noise τ withstood")
    return (
        "Each point is the largest noise at which a learner still found W to within its target ε, "
        "on the models and the kinds of noise that we tried. learn_noisy is paper A's learner, and "
        "the other two are ours. At the dashed line, no learner with queries of two tokens "
        f"succeeds on every model. The fitted power of B is "
        f"{', '.join(powers).replace('-', '−')}."
    )


def digits_lost(canvas: Any, data: Data) -> str:
    axes, rows = canvas.subplots(), data.series("multi-head-recovery", "digits lost")
    heads = column(rows, "heads")
    axes.plot(heads, column(rows, "allowed"), label="allowed by the check", **BOUND)
    axes.plot(heads, column(rows, "lost"), "o-", color=COLOURS[0], label="measured, median")
    axes.axhline(53 * math.log10(2), color=COLOURS[1], linestyle=":", label="all of float64")
    finish(axes, "heads H", "digits lost")
    slope = data.observed("multi-head-recovery", "digits lost for each head").value
    return (
        "Paper B's learner is exact in exact arithmetic, but it magnifies rounding. Each further "
        f"head costs about {slope:.1f} digits, and float64 has only 16."
    )


def exponents(canvas: Any, data: Data) -> str:
    ours = [c for c in curves(data.benchmarks).values() if c.sweep.time_exponent is not None]
    fits = [(curve, curve.time) for curve in ours if curve.time]
    if not fits:
        raise NoData("no sweep passed")
    canvas.set_size_inches(9, 1.2 + 0.22 * len(fits))
    axes, places = canvas.subplots(), range(len(fits))
    predicted = [curve.sweep.time_exponent or 0 for curve, _ in fits]
    band = {"color": "#dddddd", "label": f"predicted, ± {AGREEMENT:g}"}
    axes.barh(places, 2 * AGREEMENT, left=[p - AGREEMENT for p in predicted], height=0.7, **band)
    fitted, margins = zip(*((fit.exponent, fit.margin) for _, fit in fits), strict=True)
    axes.errorbar(
        fitted,
        places,
        xerr=margins,
        fmt="o",
        color=COLOURS[0],
        label="fitted, with its 95% interval",
    )
    axes.set_yticks(places, [f"{c.name}, over {c.sweep.parameter}" for c, _ in fits], fontsize=9)
    axes.set(xlim=(min(predicted) - 1, max(predicted) + 1), ylim=(len(fits) - 0.4, -0.6))
    finish(axes, "exponent of the time", "")
    gaps = [curve.excess for curve, _ in fits]
    flatter, steeper = sum(gap < -AGREEMENT for gap in gaps), sum(gap > AGREEMENT for gap in gaps)
    return (
        "We fit each time to a power of one size, and compare that exponent with the one that the "
        f"code's steps predict. Of {counted(len(fits), 'exponent')}, "
        f"{len(fits) - flatter - steeper} are within {AGREEMENT:g} of the prediction, {flatter} "
        f"are lower and {steeper} are higher."
    )


def run_time(canvas: Any, data: Data) -> str:
    found = curves(data.benchmarks)
    functions = ("learn_single_head", "min_nuclear_norm", "learn_multi_head")
    colours = iter(COLOURS[1:])
    for axes, function in zip(canvas.subplots(1, 3), functions, strict=True):
        times = {key[2]: c.seconds for key, c in found.items() if key[:2] == (function, "d")}
        if None not in times:
            raise NoData(f"the sweep of {function} over d did not pass")
        for name, seconds in times.items():
            style = {"color": next(colours) if name else COLOURS[0], "label": name or "ours"}
            axes.loglog(list(seconds), list(seconds.values()), "o-", **style)
        sizes, exponent = list(times[None]), found[function, "d", None].sweep.time_exponent
        if exponent is None:
            raise NoData(f"the sweep of {function} over d has no prediction")
        ends = sizes[len(sizes) // 3], sizes[-1]
        line = [times[None][sizes[-1]] * (size / sizes[-1]) ** exponent for size in ends]
        axes.loglog(ends, line, label="predicted slope", **BOUND)
        axes.minorticks_off()
        axes.set_xticks(sizes[::-2], map(str, sizes[::-2]))
        finish(axes, "d", "seconds", function)
    return (
        "A learner's own time is the CPU time that it spends outside the oracle. Where a panel has "
        "a second method, both solve the same kind of instance, to the same required accuracy."
    )


def float64_success(canvas: Any, data: Data) -> str:
    rows, paper = data.study("Success in float64"), data.study(PAPER_B)
    costs = data.study("Saturation beside papers B and D")[0]
    stable = {row["(d, H)"]: row for row in paper if row["schedule"] == "learn_multi_head_stable"}
    methods = [key for key in rows[0] if key not in ("H", "trials")]
    canvas.set_size_inches(9, 4.4)
    axes = canvas.subplots()
    for colour, method in zip(COLOURS, methods, strict=False):
        label = (
            f"our reconstruction of {method}" if method.startswith("B's") else f"{method} (ours)"
        )
        rates = [row[method] / row["trials"] for row in rows]
        axes.plot(column(rows, "H"), rates, "o-", color=colour, label=label)
    heads = [row["H"] for row in rows if f"(3, {row['H']})" in stable]
    reported = [stable[f"(3, {H})"]["paper B's successes"] / 100 for H in heads]
    hollow = {"markerfacecolor": "none", "markersize": 10, "color": "black"}
    axes.plot(heads, reported, "s", label="B's stable schedule, as paper B reports it", **hollow)
    finish(axes, "heads H, at d = 3", "success rate")
    ours, theirs = stable["(3, 4)"]["ours, unguarded"], stable["(3, 4)"]["paper B's successes"]
    spent, count = costs["median queries"], costs["paper B's count"]
    canvas.supxlabel(
        f"At H = 4, our unguarded reconstruction of B's stable schedule solves {ours} of 100, "
        f"where paper B reports {theirs}.\nSaturation spends more queries at these sizes: "
        f"{spent:,} against B's {count:,} at (d, H) = {costs['(d, H)']}.",
        fontsize=10,
    )
    last = rows[-1]
    return (
        "We rebuilt paper B's methods from a summary, so this comparison may be unfair to them. "
        "Saturation is our own learner, which uses huge tokens to read one head at a "
        f"time. With {last['H']} heads, it recovers {last['saturation']} of "
        f"{last['trials']} models."
    )


FIGURES: dict[str, tuple[str, Callable[[Any, Data], str]]] = {
    "precision": ("Error against working precision", precision),
    "queries": ("Queries against d", queries),
    "phase-transition": ("The phase transition of nuclear-norm recovery", phase_transition),
    "clipped-logit": ("The slope of the clipped logit", clipped_logit),
    "noise": ("Error against noise", noise),
    "noise-withstood": ("The noise that each learner stands", noise_withstood),
    "digits-lost": ("Digits lost against the number of heads", digits_lost),
    "exponents": ("How the learners' own time grows", exponents),
    "run-time": ("Own time against d", run_time),
    "float64-success": ("Success with float64 answers", float64_success),
}
"""By the name of its file, each figure's title and the function that draws it."""
