"""What a release wrote to disk opens whole, and serves as it did."""

import json
import runpy
import shlex
from pathlib import Path

import msgspec
import numpy as np
import pytest

from attention_claims import AttentionLayer, load_instance, reference
from attention_claims.harness.catalogue import load_catalogue
from attention_claims.results.files import read_record
from attention_claims.results.measurements import Benchmarks
from attention_claims.results.records import Results
from attention_claims.results.renames import TOO_COARSE, Inherited, with_current_checks
from attention_claims.results.sweeps import ClaimSweep
from tests.conftest import CHECKOUT, needs_node

HERE = Path(__file__).parent
each_release = pytest.mark.parametrize("folder", ["files", "files-0.2"])

ANSWERS = json.loads((HERE / "files-0.2" / "answers.json").read_bytes())
"""What release 0.2 computed from each file, on the inputs of the tests below."""
ROUNDING = 1e-12


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("files/reference-baseline.json.gz", Results),
        ("files/audit-baseline.json.gz", Results),
        ("files-0.2/reference-baseline.json.gz", Results),
        ("files-0.2/audit-baseline.json.gz", Results),
        ("files-0.2/costs.json.gz", Benchmarks),
        ("files-0.2/sweep.json.gz", ClaimSweep),
    ],
)
def test_records_open_whole(released, name, kind):
    path = released(name, "record.json")
    stored, read = json.loads(path.read_bytes()), msgspec.to_builtins(read_record(path, kind))

    def is_within(then, now):
        if isinstance(then, dict):
            return all(is_within(then[key], now[key]) for key in then)
        if isinstance(then, list):
            return len(then) == len(now) and all(map(is_within, then, now))
        return (then, type(then)) == (now, type(now))

    assert is_within(stored, read)


@each_release
def test_every_claim_check_and_setting_is_still_there(released, folder):
    catalogue = load_catalogue()
    baseline = released(f"{folder}/reference-baseline.json.gz", "b.json")
    for claim in with_current_checks(read_record(baseline, Results)).claims:
        entry = catalogue[claim.id]
        # A successor that took over no check of this claim has no verdict, and need not exist.
        kept = [
            c for c in claim.checks if c.verdict != "not-applicable" or type(c) is not Inherited
        ]
        assert [c.name for c in kept if not any(own.gave(c) for own in entry.checks)] == [], (
            claim.id
        )
        assert claim.settings == {
            name: entry.claim.settings[name].default for name in claim.settings
        }


@each_release
def test_the_reference_passes_its_baseline(audit, released, folder):
    """One claim only, since all of them would take minutes."""
    baseline = released(f"{folder}/reference-baseline.json.gz", "b.json")
    done = audit("--claims-baseline", baseline, "--claims-id=orthogonal-heads")
    assert (done.status, " 0 worse" in done.output) == (0, True), done.output


KNOWN = """
import numpy as np
from attention_claims import reference
def clipped_logit(alpha):
    alpha = np.clip(alpha, 0.01, 0.99)
    return np.log(alpha / (1 - alpha))
def learn_single_head(oracle, d, norm_bound):
    W, v = reference.learn_single_head(oracle, norm_bound=norm_bound)
    return (W.T if d > 16 else W), v
"""


@pytest.mark.parametrize(("edit", "status"), [("d > 16", 0), ("d > 5", 1)], ids=["same", "worse"])
def test_known_failures_stay_known_and_hide_no_failure_at_the_settings(
    audit, released, edit, status
):
    baseline = released("files-0.2/known-failures.json.gz", "b.json")
    words = "--claims-id=clipped-logit", "--claims-id=exact-recovery", "--claims-profile=quick"
    done = audit(
        *words, "--claims-baseline", baseline, "--tb=no", source=KNOWN.replace("d > 16", edit)
    )
    assert (done.status, [*done.verdicts.values()]) == (status, ["violated"] * 2), done.output


@pytest.mark.slow
@pytest.mark.parametrize(("edit", "status"), [(TOO_COARSE, 0), ("it is wide", 1)])
def test_only_code_that_was_float32_then_may_skip_a_check_for_that(audit, released, edit, status):
    path = released("files-0.2/float32-baseline.json.gz", "b.json")
    path.write_bytes(path.read_bytes().replace(TOO_COARSE.encode(), edit.encode()))
    source = f"""
        import sys
        sys.path.append({str(CHECKOUT)!r})
        from tests.correct import float32
        attention, learn_noisy, FLOAT32 = float32.attention, float32.learn_noisy, True
    """
    words = "--claims-id=two-token-identity", "--claims-id=noisy-recovery", "--claims-profile=quick"
    done = audit(*words, "--claims-baseline=b.json", source=source)
    assert (done.status, f" {status} worse" in done.output) == (status, True), done.output


@needs_node
@each_release
def test_the_javascript_learner_passes_its_baseline(audit, released, folder):
    command = shlex.join(["node", str(HERE / "files" / "learner.js")])
    baseline = released(f"{folder}/audit-baseline.json.gz", "b.json")
    done = audit("--claims-command", command, "--claims-baseline", baseline)
    assert (done.status, list(done.verdicts.values()).count("holds")) == (0, 4), done.output


@pytest.mark.slow
def test_a_record_of_costs_is_still_a_gate(cli, released):
    path = released("files-0.2/costs.json.gz", "costs.json")
    costs = json.loads(path.read_bytes())
    for case in costs["cases"]:  # so that no verdict rests on a clock
        case["own_seconds"] *= 1000
    path.write_text(json.dumps(costs))
    done = cli("bench", "--only=learn_single_head", "--against=costs.json")
    assert (done.status, "74,256 -> 74,256 at d = 272" in done.output) == (0, True), done.output


def test_a_saved_instance_still_fails_the_starter_and_passes_the_reference(released):
    saved = load_instance(HERE / "files" / "saved-instance.json")
    starter = runpy.run_path(released("files/starter.py.txt", "mine.py"))["learn_single_head"]
    wrong, right = (saved.errors(saved.call(fn)) for fn in (starter, reference.learn_single_head))
    assert right["relative error"] <= saved.required["relative error"] < wrong["relative error"]


@pytest.mark.parametrize(
    ("name", "parts"),
    [("saved-noisy.json", 1), ("saved-transformer.json", 3), ("saved-own-function.json", 1)],
)
def test_a_saved_instance_has_the_same_oracle_and_can_be_solved(released, name, parts):
    saved = load_instance(HERE / "files-0.2" / name)
    d = saved.arguments["d"]
    X = (np.arange(6 * d).reshape(3, 2, d) % 7 - 3) / 16
    assert saved.oracle()(X) == pytest.approx(ANSWERS[name], abs=ROUNDING)
    assert len(saved.truth) == parts  # a list of one head, or (W, A, w)

    own = runpy.run_path(released("files-0.2/symmetric_learner.py.txt", "mine.py"))
    errors = saved.errors(saved.call(own.get(saved.function) or getattr(reference, saved.function)))
    assert saved.required
    assert all(errors[figure] <= bound for figure, bound in saved.required.items())


def test_a_saved_served_layer_computes_the_same():
    with np.load(HERE / "files-0.2" / "layer.npz") as file:  # as that release's manual says
        arguments = {key[6:]: file[key][()] for key in file if key.startswith("layer.")}
    output = AttentionLayer(**arguments)(np.sin(np.arange(24.0)).reshape(1, 3, 8))
    assert output[0, -1] == pytest.approx(ANSWERS["layer.npz"], abs=ROUNDING)
