"""The gate on counts of failures."""

import copy
import gzip
from itertools import product

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import binom

from attention_claims.harness.checking.expect import Expect
from attention_claims.harness.outcomes import Errored
from attention_claims.results.files import read_record
from attention_claims.results.gate import compare
from attention_claims.results.rates import SIGNIFICANCE, fails_more_often
from attention_claims.results.records import Observation, Results
from tests.conftest import CHECKOUT

NO_RESULT, FAILED = "instances with no result", "first tries that failed"


def rate(failures, trials, name="failures"):
    return Observation(name, failures, trials=trials)


@pytest.mark.parametrize(
    ("before", "now", "is_worse"),
    [
        ((0, 10), (4, 10), True),
        ((0, 10), (3, 10), False),
        ((0, 2), (2, 2), True),
        ((0, 2), (1, 2), False),
        ((0, 2), (12, 30), False),  # other instances, and two say little
        ((2, 2), (30, 30), False),
        ((0, 22), (2, 60), False),
        ((0, 60), (7, 60), True),
        ((10, 1000), (30, 1000), True),
        ((10, 10), (0, 10), False),
        ((0, 0), (5, 5), False),
    ],
)
def test_what_is_a_clear_rise(before, now, is_worse):
    assert fails_more_often(rate(*before), rate(*now)) == is_worse


@pytest.mark.parametrize("trials", [(10, 11), (6, 20)])
def test_trials_that_are_drawn_anew_seldom_alarm_at_any_rate(trials):
    counts = product(*(range(n + 1) for n in trials))
    alarms = [pair for pair in counts if fails_more_often(*map(rate, pair, trials))]
    for chance in np.linspace(0.05, 0.95, 19):
        assert 0 < binom.pmf(alarms, trials, chance).prod(axis=1).sum() < SIGNIFICANCE


def test_calls_with_one_name_add_up():
    expect = Expect()
    expect.rate("misses", True, 1)
    expect.rate("misses", 2, 9)
    assert (str(expect.observations["misses"]), expect.comparisons) == ("misses 3 of 10", 0)
    with pytest.raises(Errored, match="3 failures in 2 trials"):
        expect.rate("misses", 3, 2)


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    packed = CHECKOUT / "tests" / "release" / "files-0.2" / "reference-baseline.json.gz"
    (path := tmp_path_factory.mktemp("rates") / "b.json").write_bytes(
        gzip.decompress(packed.read_bytes())
    )
    return read_record(path, Results)


@pytest.mark.parametrize(
    ("claim", "check", "figure", "told"),
    [
        ("exact-recovery", "steep-heads", rate(10, 10, NO_RESULT), "0 of 10 -> 10 of 10"),
        ("exact-recovery", "steep-heads", Observation(NO_RESULT, 10), "0 of 10 -> 10 of 10"),
        ("low-rank-recovery", "steep-heads", rate(12, 30, NO_RESULT), None),
        ("exact-recovery", "is-reliable", rate(30, 90, FAILED), "0 of 22 -> 30 of 90"),
        ("exact-recovery", "is-reliable", rate(1, 41, FAILED), None),
        (
            "multi-head-saturation",
            "success-rate",
            Observation("successes (of 20)", 12, ">=", 12, True, [12]),
            "20 of 20 -> 12 of 20",
        ),
    ],
)
def test_the_counts_of_a_released_baseline(released, claim, check, figure, told):
    now = copy.deepcopy(released)
    (own,) = (one for one in now.claim(claim).checks if one.name == check)
    own.observations = [o for o in own.observations if o.name not in (figure.name, "first tries")]
    own.observations.append(figure)
    expected = [f"{check}: {figure.name}: {told}"] * bool(told)
    assert [str(change) for change in compare(released, now, ()) if change.is_worse] == expected
    assert [change.kind for change in compare(now, released, ())] == ["better"] * bool(told)
    # The reference never refuses, and an audit may.
    assert not [c for c in compare(released, replace(now, audit=True), ()) if c.is_worse]


@pytest.mark.slow
def test_a_learner_that_refuses_one_wide_call_in_four_is_violated(audit):
    source = """
        from attention_claims import NotConverged, reference
        def learn_single_head(oracle, d, norm_bound, rng):
            if d > 16 and rng.random() < 0.25:
                raise NotConverged("too wide")
            return reference.learn_single_head(oracle, norm_bound=norm_bound)
    """
    done = audit("--claims-id=exact-recovery", "-k", "large", source=source)
    assert (done.status, "too many to be luck" in done.output) == (1, True), done.output


@pytest.mark.slow
def test_a_learner_that_begins_to_crash_on_steep_heads_fails_the_gate(audit, tmp_path):
    source = """
        from attention_claims import reference
        def learn_single_head(oracle, norm_bound):
            pass
            return reference.learn_single_head(oracle, norm_bound=norm_bound)
    """
    claim = "--claims-id=exact-recovery"
    before = audit(claim, source=source)
    (tmp_path / "results.json").replace(tmp_path / "b.json")
    crashing = source.replace("pass", "assert norm_bound < 20")
    after = audit(claim, "--claims-baseline=b.json", source=crashing)
    assert (before.status, after.status, f"{NO_RESULT}: 0 of" in after.output) == (0, 1, True)
