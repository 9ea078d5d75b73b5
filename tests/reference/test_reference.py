"""The reference as a library. The claims judge its mathematics."""

import re
from contextlib import suppress

import mpmath
import numpy as np
import pytest

from attention_claims import NotConverged, NotIdentifiable, Oracle, PrecisionLost, reference
from attention_claims.harness.checking.distance import RELATIVE, head_error
from attention_claims.harness.checking.kinds import errors
from attention_claims.harness.instances.draw import Draw
from attention_claims.harness.truth.models import Transformer
from attention_claims.reference import arithmetic, nuclear_norm
from attention_claims.reference.beyond.saturation import polish, scores
from attention_claims.reference.nuclear_finish import finish

from .models import function, oracle_of


def oracle_for(model, **options):
    return Oracle(lambda X: [reference.attention(x, model.heads) for x in X], model.d, **options)


@pytest.mark.parametrize("global_digits", [5, 200])
def test_the_callers_precision_is_irrelevant_and_kept(global_digits):
    model = Draw(0).head(3).filled_to(60)
    with mpmath.workdps(global_digits):
        W, v = reference.learn_single_head(oracle_for(model, digits=60))
        assert mpmath.mp.dps == global_digits
    assert {type(x) for x in (*W.flat, *v)} == {mpmath.mpf}
    with mpmath.workdps(80):
        assert head_error((W, v), model.heads[0]) < 1e-57


def test_probes_go_out_in_bounded_batches(monkeypatch):
    monkeypatch.setattr(arithmetic, "BATCH_NUMBERS", 500)
    model, sizes = Draw(0).head(10, rank=1), []
    oracle = Oracle(lambda X: sizes.append(X.size) or model.function()(X), 10)
    found = reference.learn_low_rank(oracle, max_rank=1, norm_bound=2, measurements=99, rng=0)
    assert sizes == [100, 1000, 980]
    assert head_error(found, model.heads[0]) < 1e-8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"d": 4}, "width 3"),
        ({"norm_bound": 0}, "norm_bound must be positive"),
        ({"norm_bound": np.nan}, "norm_bound contains NaN"),
        ({"max_rank": -1}, "max_rank must be a whole number"),
        ({"measurements": 10**9}, "measurements must be a whole number from 1 to 16,384"),
    ],
)
def test_bad_arguments_cost_no_query(options, cause):
    oracle = oracle_for(Draw(0).head(3))
    with pytest.raises(ValueError, match=cause):
        reference.learn_low_rank(oracle, **{"max_rank": 1} | options)
    assert oracle.queries == 0


def test_the_default_number_of_measurements_is_8rd():
    model = Draw(0).head(20, rank=2)
    oracle = Oracle(model.function(), 20)
    found = reference.learn_low_rank(oracle, max_rank=2, norm_bound=2, rng=0)
    assert (oracle.queries, head_error(found, model.heads[0]) < 1e-8) == (20 + 320, True)


def test_a_bare_function_or_a_huge_width_is_refused():
    with pytest.raises(TypeError, match="wrap your function"):
        reference.learn_single_head(len)
    with pytest.raises(ValueError, match="the limit is 4,096"):
        reference.learn_single_head(Oracle(len, 10_000))


def test_attention_names_what_is_wrong():
    with pytest.raises(ValueError, match=r"list of \(W, v\) pairs"):
        reference.attention(np.ones((2, 3)), (np.eye(3), np.ones(3)))
    with pytest.raises(ValueError, match="X must have shape"):
        reference.attention(np.ones((0, 3)), [])
    with pytest.raises(PrecisionLost, match="overflow"):
        reference.attention([[1e200], [1e200]], [([[1.0]], [1.0])])


@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
def test_the_solver_takes_any_scale_and_repeated_or_empty_rows(scale):
    draw = Draw(0)
    W, (a, b) = draw.matrix(8, rank=1), draw.normal(2, 60, 8)
    a, b = np.vstack([a, a[:5], 0 * a[:1]]) * scale, np.vstack([b, b[:6]])
    found = reference.min_nuclear_norm(a, b, np.einsum("ki,ij,kj->k", a, W, b))
    assert abs(found - W).max() < 1e-8


@pytest.mark.parametrize("m", [40, 63, 64, 65])
def test_the_solver_keeps_its_digits_as_the_gram_matrix_turns_singular(m):
    draw = Draw(m)
    W, (a, b) = draw.matrix(8, rank=1), draw.normal(2, m, 8)
    t = np.einsum("ki,ij,kj->k", a, W, b)
    found = reference.min_nuclear_norm(a, b, t)
    # Float32's rounding would leave 1e-7.
    assert abs(np.einsum("ki,ij,kj->k", a, found, b) - t).max() < 1e-10


def test_the_solver_refuses_by_name(monkeypatch):
    a, b = Draw(0).normal(2, 20, 3)
    with pytest.raises(NotIdentifiable, match="contradict"):
        reference.min_nuclear_norm(a, b, np.ones(20))
    with pytest.raises(NotIdentifiable, match="no matrix fits"):
        reference.min_nuclear_norm(0 * a, b, np.ones(20))
    with pytest.raises(ValueError, match="shapes"):
        reference.min_nuclear_norm(a, b, np.ones(19))
    monkeypatch.setattr(nuclear_norm, "MAX_ITERATIONS", 2)
    monkeypatch.setattr(nuclear_norm, "ROUND", 1)
    with pytest.raises(NotConverged):
        reference.min_nuclear_norm(a[:5], b[:5], np.ones(5))


@pytest.mark.parametrize("shape", [(12, 12), (6, 20), (20, 6)])
def test_the_short_cut_takes_a_low_rank_fit_only_if_it_has_the_least_norm(shape, monkeypatch):
    """Near the phase transition the true W is the only fit of its rank, but often not the least."""
    rng, optimal = np.random.default_rng(0), []
    for m in range(sum(shape) + 4, 3 * sum(shape), 2):
        a, b = (rng.normal(size=(m, d)) for d in shape)
        u, v = (x / np.linalg.norm(x) for x in map(rng.standard_normal, shape))
        W, t = 3 * np.outer(u, v), 3 * (a @ u) * (b @ v)
        with monkeypatch.context() as patch:
            patch.setattr(nuclear_norm, "finish", lambda *arguments: None)
            least = reference.min_nuclear_norm(a, b, t)
        # A hundred times the solver's tolerance, and its square root for a flat minimum.
        optimal.append(np.linalg.norm(least, "nuc") / 3 > 1 - 1e-8)
        assert np.linalg.norm(reference.min_nuclear_norm(a, b, t) - least) < 1e-4
        assert optimal[-1] or finish(a, b, t, W, np.zeros(shape), 1e-10) is None
    assert min(optimal.count(True), optimal.count(False)) >= 3


def with_spectrum(d, spectrum, rng):
    U, V = (np.linalg.qr(rng.normal(size=(d, len(spectrum))))[0] for _ in range(2))
    return U * spectrum @ V.T


@pytest.mark.parametrize(
    "spectrum", [(1, 1e-3), (1, 1e-4), (1, 1e-8), (1, 1e-4, 1e-8), (1, 1e-6, 1e-6)], ids=str
)
def test_the_solver_finds_singular_values_far_below_the_largest(spectrum):
    rng = np.random.default_rng(0)
    W, (a, b) = with_spectrum(26, spectrum, rng), rng.normal(size=(2, 8 * len(spectrum) * 26, 26))
    found = reference.min_nuclear_norm(a, b, np.vecdot(a @ W, b))
    assert np.linalg.norm(found - W) < 10 * nuclear_norm.TOLERANCE  # the error is near the misfit


def test_the_solver_settles_on_measurements_that_were_rounded_to_float32():
    """The solution is then W plus a tiny matrix of high rank."""
    rng = np.random.default_rng(0)
    W, (a, b) = with_spectrum(21, (1, 1), rng), rng.normal(size=(2, 336, 21))
    found = reference.min_nuclear_norm(a, b, np.vecdot(a @ W, b).astype(np.float32))
    assert np.linalg.norm(found - W) < 10 * np.finfo(np.float32).eps


def test_a_low_rank_head_may_have_a_wide_spectrum():
    rng = np.random.default_rng(0)
    W, v = with_spectrum(21, (1, 1e-5), rng), rng.normal(size=21)
    found, _ = reference.learn_low_rank(oracle_of(function([(W, v)]), 21), max_rank=2, rng=rng)
    assert np.linalg.norm(found - W) < 10 * nuclear_norm.TOLERANCE


def test_saturation_reads_the_same_heads_in_blocks(monkeypatch):
    monkeypatch.setattr(polish, "MAX_PARAMETERS", 0)  # it would repair a misplaced block
    model = Draw(0).heads(7, 2)
    whole, in_blocks = oracle_for(model), oracle_for(model)
    expected = reference.learn_multi_head_by_saturation(whole, rng=0)
    monkeypatch.setattr(scores, "BLOCK_NUMBERS", 2 * 7)
    found = reference.learn_multi_head_by_saturation(in_blocks, rng=0)
    assert in_blocks.queries == whole.queries
    assert max(map(head_error, found, expected)) < 1e-6  # the learner's promise


def test_too_few_digits_says_how_many_would_do():
    model = Draw(0).heads(2, 5)
    with pytest.raises(PrecisionLost, match=r"about 20 digits.* need about (\d+)") as refusal:
        reference.learn_multi_head(oracle_for(model, digits=20), max_heads=5, rng=0)
    digits = int(re.search(r"need about (\d+)", str(refusal.value))[1])
    oracle = oracle_for(model, digits=digits)
    assert len(reference.learn_multi_head(oracle, max_heads=5, norm_bound=2, rng=0)) == 5


@pytest.mark.parametrize("digits", [None, 18, 24, 32])
@pytest.mark.parametrize("learner", ["learn_multi_head", "learn_multi_head_stable"])
def test_at_the_edge_of_the_precision_heads_are_right_or_refused(learner, digits):
    returned = 0
    for seed in range(36):
        draw = Draw("edge", seed)
        d, heads, spare = 1 + seed % 3, 1 + seed // 3 % 6, seed // 18
        instance = draw.instance(
            learner, draw.heads(d, heads), digits=digits, max_heads=heads + spare
        )
        with suppress(PrecisionLost):
            found = getattr(reference, learner)(instance.oracle(), **instance.arguments, rng=seed)
            assert errors(instance, found)[RELATIVE] < 1e-3
            returned += 1
    assert returned


@pytest.mark.slow
def test_near_parallel_units_are_right_or_refused():
    returned = 0
    for seed in range(60):
        draw = Draw("units", seed)
        model = draw.transformer(3, 1, 4)
        model.A[0, :, 1] = model.A[0, :, 0] + 0.02 * draw.normal(3)
        instance = draw.instance("learn_multi_head_transformer", model, max_heads=1, max_units=4)
        with suppress(PrecisionLost, NotConverged):
            found = reference.learn_multi_head_transformer(
                instance.oracle(), **instance.arguments, rng=seed
            )
            assert errors(instance, Transformer(*found))[RELATIVE] < 1e-5
            returned += 1
    assert returned > 40
