"""The gate on cost, on records that are made up so that no clock is involved."""

import math

import pytest
from msgspec.structs import replace
from scipy.stats import linregress, t

from attention_claims.results.cost_gate import compare_costs, plainly_slower, read_cost_baseline
from attention_claims.results.files import ResultsError, write_record
from attention_claims.results.measurements import UNKNOWN_PROCESSOR, Benchmarks, Case, Sweep
from attention_claims.results.scaling import curves, power_law

SIZES = (10, 20, 40, 80)


def record(seconds=lambda d: d**3, kernels=(1, 1), more=0, adaptive=False, sizes=SIZES, **run):
    cases = [
        Case(
            id=f"sweep[{d}]",
            outcome="passed",
            function="learn",
            size={"d": d},
            sweep=Sweep("d", d, None, 2, 3, term="probes", adaptive=adaptive),
            queries=d * d + more,
            own_seconds=seconds(d),
            calibration=dict(zip("ab", kernels, strict=True)),
            targets=[],
            tables=[],
        )
        for d in sizes
    ]
    about = {"implementation": "mine.py", "seed": 0, "command": "", "versions": {}, "machine": ""}
    state = {"timed": True, "incomplete": False, "one_thread": True, "processor": "this"}
    return Benchmarks(**about | state | {"cases": cases} | run)


@pytest.mark.parametrize(
    ("now", "worse"),
    [
        (record(), []),
        (record(more=1), ["queries"]),
        (record(more=-1), []),
        (record(more=1, adaptive=True), ["queries"]),
        (record(more=1, adaptive=True, processor="other"), []),
        (record(more=100, adaptive=True, processor="other"), ["queries"]),
        (record(more=1, processor="other"), ["queries"]),
        (record(lambda d: 2 * d**3), ["time"]),
        (record(lambda d: d**4), ["time", "exponent"]),
        (record(lambda d: d**4 / 50), ["exponent"]),
        (record(lambda d: d**4 / 200), []),  # steeper, but faster at every size
        (record(lambda d: 5 * d**3, kernels=(5, 5)), []),
        (record(lambda d: d**3, kernels=(0.5, 0.5)), ["time"]),
        (record(lambda d: 4 * d**3, kernels=(1, 4), processor="other"), []),
        (record(lambda d: 8 * d**3, kernels=(1, 4), processor="other"), ["time"]),
        (record(cases=[]), ["sweep"]),
        (record(sizes=(11, 21, 41)), ["sweep"]),
    ],
)
def test_what_counts_as_worse(now, worse):
    assert [c.what for c in compare_costs(record(), now) if c.is_worse] == worse


def test_a_curve_that_is_to_fall_is_steeper_if_it_falls_faster():
    runs = record(lambda H: H**-2), record(lambda H: 17 * H**-3)
    for case in (case for run in runs for case in run.cases):
        case.sweep.time_exponent = -2
    assert [c.what for c in compare_costs(*runs) if c.is_worse] == ["exponent"]


def test_two_unknown_processors_are_not_taken_for_one():
    before = record(adaptive=True, processor=UNKNOWN_PROCESSOR)
    now = record(lambda d: 4 * d**3, (1, 4), 1, adaptive=True, processor=UNKNOWN_PROCESSOR)
    assert not any(c.is_worse for c in compare_costs(before, now))


def test_the_reference_in_the_place_of_a_function_that_is_gone_is_worse():
    own, borrowed, released = (record(borrowed=names) for names in ([], ["learn"], None))
    assert [(c.what, c.is_worse) for c in compare_costs(own, borrowed)] == [("sweep", True)]
    assert not any(c.is_worse for f in (borrowed, released) for c in compare_costs(f, borrowed))


@pytest.mark.parametrize(
    ("now", "findings"),
    [
        (record(lambda d: 6, sizes=[10]), ["× 48 at d = 10"]),
        (record(lambda d: 4, sizes=[10]), []),  # the costliest size may yet be no slower
        (record(lambda d: 6, sizes=[10], kernels=(1, 2)), []),
        (record(lambda d: 0.9, sizes=[10], kernels=(0.01, 0.01)), []),  # too brief to be sure
        (record(lambda d: 6, sizes=[160]), []),
    ],
)
def test_a_slowdown_may_be_plain_before_the_run_ends(now, findings):
    assert [c.finding for c in plainly_slower(record(lambda d: d / 80), now)] == findings


def test_a_new_function_is_named_and_fails_nothing():
    (found,) = compare_costs(record(cases=[]), record())
    assert (found.is_worse, found.finding) == (False, "not in the file, so not compared")


@pytest.mark.parametrize(
    ("unfit", "cause"),
    [
        (record(timed=False), "untimed"),
        (record(incomplete=True), "incomplete"),
        (record(one_thread=False), "OPENBLAS_NUM_THREADS"),
        (record(cases=[]), "no sweep"),
        (record(kernels=(0, 1)), "no calibration"),
        (record(lambda d: -1), "own_seconds"),
        (record(cases=[*record().cases, replace(record().cases[0], outcome="failed")]), "failed"),
    ],
)
def test_a_file_that_cannot_serve_is_refused(tmp_path, unfit, cause):
    write_record(tmp_path / "costs.json", unfit)
    with pytest.raises(ResultsError, match=f"costs.json.*{cause}"):
        read_cost_baseline(tmp_path / "costs.json")


@pytest.mark.parametrize("count", [3, 4, 5, 6])
def test_the_fit_is_scipys_over_the_five_largest_sizes(count):
    sizes, costs = [2, 3, 5, 9, 14, 30][:count], [50, 21, 140, 700, 3000, 25_000][:count]
    line = linregress(*([*map(math.log, part[-5:])] for part in (sizes, costs)))
    fit = power_law(sizes, costs)
    assert fit.exponent == pytest.approx(line.slope)
    assert fit.margin == pytest.approx(line.stderr * t.ppf(0.975, min(count, 5) - 2), rel=1e-3)


@pytest.mark.parametrize(
    ("seconds", "predicted", "excess"),
    [
        (lambda d: max(d, 4) ** 3, 3, 0),  # fixed costs rule at the two smallest sizes
        (lambda d: d**4, 3, 1),
        (lambda d: min(d, 16) ** -2, -2, 0),  # and here at the two largest
        (lambda d: d**-1, -2, -1),
        (lambda d: d**2, -2, -4),
    ],
)
def test_a_curve_is_fitted_where_its_predicted_term_rules(seconds, predicted, excess):
    run = record(seconds, sizes=(16, 1, 64, 2, 8, 32, 4))
    for case in run.cases:
        case.sweep.time_exponent = predicted
    (curve,) = curves(run).values()
    assert curve.excess == pytest.approx(excess, abs=1e-12)  # rounding in the logarithms
