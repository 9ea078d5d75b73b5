"""The textbook asks the papers' own queries, and never refuses. The audit judges its results."""

import subprocess
import sys

import mpmath
import numpy as np
import pytest

from attention_claims import Oracle
from attention_claims.reference import textbook
from attention_claims.reference.textbook.decoding import decode

from .models import error_in_w, function, head, oracle_of


def queries_of(learn, W, v, **keywords):
    asked = []
    learn(Oracle(lambda X: asked.extend(X.tolist()) or function([(W, v)])(X), len(v)), **keywords)
    return asked


def test_theorem_4_1_adds_e_p_only_where_v_is_zero():
    asked = queries_of(textbook.learn_single_head, np.eye(2), np.array([0.0, 3.0]))
    u_is_e1_plus_e2 = [[[2, 1], [1, 0]], [[1, 2], [0, 1]]]
    u_is_e2 = [[[1, 1], [1, 0]], [[0, 2], [0, 1]]]
    assert asked == [[[1, 0]], [[0, 1]], *u_is_e1_plus_e2, *u_is_e2]


def test_theorem_6_2_shrinks_u_by_the_bound_and_halves_q():
    asked = queries_of(textbook.learn_noisy, np.eye(2), np.array([0.6, 0.8]), norm_bound=4)
    assert asked[2:4] == [[[0.75, 0], [0.5, 0]], [[0.25, 0.5], [0, 0.5]]]


KEYWORDS = {
    "learn_single_head": {},
    "learn_low_rank": {"measurements": 6, "rng": 0},
    "learn_low_rank_optimal": {"max_rank": 1, "rng": 0},
    "learn_noisy": {"norm_bound": 2},
    "learn_noisy_margin_free": {"norm_bound": 2},
    "learn_noisy_sharp": {"norm_bound": 2},
    "learn_orthogonal_heads": {"bases": [np.eye(2)], "rng": 0},
    "learn_multi_head": {"max_heads": 2, "rng": 0},
    "learn_multi_head_stable": {"max_heads": 2, "rng": 0},
    "learn_transformer": {"max_units": 1, "rng": 0},
    "learn_multi_head_transformer": {"max_heads": 1, "max_units": 1, "rng": 0},
}
W, V = head(2)
BROKEN = {"v = 0": (W, 0 * V, 0), "saturated": (1e6 * W, V, 0), "noisy": (W, V, 10)}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("digits", [None, 20])
@pytest.mark.parametrize("broken", BROKEN)
@pytest.mark.parametrize("name", KEYWORDS)
def test_outside_the_hypotheses_the_result_is_wrong_and_no_refusal(name, broken, digits):
    W, v, noise = BROKEN[broken]
    oracle = oracle_of(function([(W, v)]), 2, digits, noise)
    result = getattr(textbook, name)(oracle, **KEYWORDS[name])
    for found, *_ in result if isinstance(result, list) else [result]:
        assert not np.linalg.norm(found.astype(float) - W) < 0.01 * np.linalg.norm(W)


def test_more_measurements_than_entries_may_disagree_by_rounding():
    found = textbook.learn_low_rank(oracle_of(function([(0 * W, V)]), 2), measurements=9, rng=0)
    assert error_in_w([found], [(0 * W, V)]) < 1e-12


@pytest.mark.parametrize("score", range(60, 140, 10))
def test_a_huge_score_is_decoded(score):
    with mpmath.workdps(480):
        r = mpmath.exp(score)
        _, (found, _) = decode(
            np.array([mpmath.mpf(1) / (1 + m) + r / (r + m) for m in range(1, 5)])
        )
        assert abs(found / r - 1) < 1e-100


def test_importing_it_leaves_the_convex_solver_alone():
    code = "import sys, attention_claims.reference.textbook; sys.exit('cvxpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0
