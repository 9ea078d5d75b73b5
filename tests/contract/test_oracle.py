import subprocess
import sys

import mpmath
import numpy as np
import pytest

from attention_claims import Oracle, PrecisionLost


def total(X):
    return X.sum(axis=(1, 2))


def test_one_query_gives_a_number_and_a_batch_counts_each():
    oracle = Oracle(total, 2)
    answer = oracle([[1, 2], [3, 4]])
    assert (answer, type(answer), oracle.queries) == (10, float, 1)
    assert oracle(np.ones((3, 1, 2))).tolist() == [2, 2, 2]
    assert (oracle.queries, oracle.d, oracle.digits, oracle.tolerance) == (4, 2, None, 0)


def test_high_precision_is_set_for_the_call_and_restored():
    seen = []

    def third(X):
        seen.append((mpmath.mp.dps, type(X[0, 0, 0])))
        return total(X) / 3

    answer = Oracle(third, 1, digits=50)([[1.0]])
    assert seen == [(50, mpmath.mpf)]
    assert mpmath.mp.dps == 15
    with mpmath.workdps(60):
        assert abs(3 * answer - 1) < 1e-50


def test_the_function_cannot_change_the_callers_array():
    X = np.ones((1, 2))
    Oracle(lambda batch: total(np.multiply(batch, 0, out=batch)), 2)(X)
    assert X.all()


@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ([1, 2], r"shape \(2,\); expected \(N, 2\)"),
        ([[1, 2, 3]], r"shape \(1, 3\)"),
        (np.ones((1, 1, 1, 2)), "shape"),
        (np.ones((0, 2)), "empty"),
        (np.ones((0, 1, 2)), "empty"),
        ([[1, np.nan]], "NaN or infinity"),
        ([[mpmath.inf, 1]], "NaN or infinity"),
        ([[1, 2], [3]], "ragged"),
        ([[1j, 0]], "complex"),
        ([[mpmath.mpc(0, 1), 0]], "real numbers"),
        ([["1", "2"]], "text"),
        ([[None, 1]], "None"),
        (np.broadcast_to(0.0, (10**6, 10**6, 2)), "limit"),
    ],
)
def test_bad_queries_are_refused_and_not_counted(query, cause, digits):
    oracle = Oracle(total, 2, digits=digits)
    with pytest.raises(ValueError, match=cause):
        oracle(query)
    assert oracle.queries == 0


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(1.0, r"shape \(\)"), ([[1.0]], r"shape \(1, 1\)"), ([np.inf], "NaN or inf"), (None, "None")],
)
def test_bad_answers_are_refused(answer, cause):
    with pytest.raises(ValueError, match=cause):
        Oracle(lambda X: answer, 1)([[1]])


@pytest.mark.parametrize(("dtype", "digits"), [(np.float32, None), (np.float64, 40)])
def test_answers_with_too_few_digits_need_a_tolerance(dtype, digits):
    def coarse(X):
        return total(X).astype(dtype)

    with pytest.raises(PrecisionLost, match=np.dtype(dtype).name):
        Oracle(coarse, 1, digits=digits)([[0.5]])
    assert Oracle(coarse, 1, digits=digits, tolerance=1e-6)([[0.5]]) == 0.5


@pytest.mark.parametrize(
    "bad",
    [{"d": 0}, {"d": 2.5}, {"d": 10**9}, {"digits": 0}, {"tolerance": -1}, {"tolerance": np.nan}],
)
def test_bad_construction_names_the_argument(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} "):
        Oracle(total, **{"d": 2} | bad)


def test_the_plugin_imports_nothing_heavy():
    code = "import attention_claims.harness.plugin, sys; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
