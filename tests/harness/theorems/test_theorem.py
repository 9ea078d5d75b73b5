"""`@theorem`, as the author of a claim meets it."""

import json
import re
import textwrap

import numpy as np
import pytest

HEADER = """
import numpy as np
from attention_claims.authoring import *

SETTINGS = {"d": Setting(3, 1, 9, "a size"), "B": Setting(2.0, 0.1, 9, "a bound")}
CLAIM = Claim("toy", "A toy.", "nowhere", Origin.OURS, 1, SETTINGS)
"""
WORDS = "--claims-dir=own", "--claims-id=toy", "--claims-profile=quick"

TRACE = """
d, B = given.size("d"), given.real("B", least=1)
W = given.matrix(d, norm_at_most=B)
expect.at_most("trace", np.trace(W), B**2 * np.sqrt(d) * (1 + 1e-15))
"""
LEARNS = """
d = given.size("d")
run = learn(Attention.of([(given.matrix(d), given.vector(d, nonzero=True))]))
expect.exact(run)
"""
JUDGES = {"options": "judges='learn_single_head'", "takes": "given, learn, expect"}


def write_claim(folder, body, options="", takes="given, expect", more=""):
    body = textwrap.indent(f'"Toy."\n{body}', "    ")
    (folder / "own").mkdir(exist_ok=True)
    text = f"{HEADER}\n@theorem({options})\ndef test_bound({takes}):\n{body}\n{more}"
    (folder / "own" / "test_toy.py").write_text(text, encoding="utf-8")


@pytest.fixture
def toy(audit, tmp_path):
    def run(body, *words, source=None, **declaration):
        write_claim(tmp_path, body, **declaration)
        return audit(*WORDS, *words, source=source)

    return run


def verdicts(done):
    return {check["name"]: check["verdict"] for check in done.claim("toy")["checks"]}


def test_a_theorem_about_no_function_gives_its_checks_and_its_tightest_ratio(toy):
    done = toy(TRACE)
    sources = "typical", "corners", "structured", "large"
    assert verdicts(done) == {f"bound[{source}]": "holds" for source in sources}
    assert "tightest ratio for trace" in str(done.claim("toy")["checks"][2]["observations"])


def test_a_false_theorem_shows_a_small_counterexample(toy):
    # It is false on one instance in 60, which the quick profile's 60 would often miss.
    words = "--claims-profile=thorough", "-k", "corners or structured", "-x"
    done = toy(TRACE.replace(" * np.sqrt(d)", ""), *words)
    assert (done.status, done.verdicts) == (1, {"toy": "violated"})
    W = json.loads(re.search(r"matrix 1 = (.*)", done.output.partition("smaller")[2])[1])
    assert np.trace(W) > 1
    assert np.diag(np.diag(W)).round(1).tolist() == W


def test_a_wrong_learner_fails_on_a_model_that_can_be_read(toy):
    source = """
        from attention_claims import reference
        def learn_single_head(oracle, norm_bound):
            W, v = reference.learn_single_head(oracle, norm_bound=norm_bound)
            return W.T, v
    """
    done = toy(LEARNS, "-x", source=source, **JUDGES)
    assert done.verdicts == {"toy": "violated"}
    assert any(f"true W = {W}" in done.output for W in ([[0, 1], [0, 0]], [[0, 0], [1, 0]]))


def test_a_large_size_is_tried_with_structured_weights_too(toy):
    body = """
d = given.size("d")
W = given.matrix(d)
expect.at_most("zeros at a large size", int(d > 4 and not W.all()), 0)
"""
    done = toy(body, "--claims-profile=thorough", "-k", "large")
    assert verdicts(done)["bound[large]"] == "violated"


def test_settings_outside_a_hypothesis_give_figures_and_no_verdict(toy):
    done = toy(TRACE.replace("np.trace", "np.linalg.norm"), "--claims-set=B=0.1")
    claim = done.claim("toy")
    assert (done.status, claim["verdict"]) == (0, "not-applicable")
    assert (claim["reason"], claim["headline"]["passed"]) == ("the theorem assumes B ≥ 1", False)


@pytest.mark.parametrize(
    ("body", "declaration", "reason"),
    [
        ("given.size('d')", {}, "promised nothing"),
        ("1 / 0", {}, "ZeroDivisionError"),
        ("given.size('n')", {}, "must declare a setting 'n'"),
        ("learn((np.eye(2), np.ones(2)))", JUDGES, "subclass of Model, not a tuple"),
    ],
)
def test_a_mistake_in_the_body_is_an_error_that_names_it(toy, body, declaration, reason):
    done = toy(body, "-k", "structured", **declaration)
    assert (done.status, done.verdicts) == (1, {"toy": "error"})
    assert reason in done.claim("toy")["reason"]


def test_a_body_with_other_arguments_is_refused(toy):
    done = toy(LEARNS, options=JUDGES["options"])
    assert (done.status, "must take (given, learn, expect)" in done.output) == (4, True)


SEARCHES = """
from hypothesis import strategies as st

@check(Evidence.PROPERTY)
def test_search(search, expect):
    "Toy."
    @search(st.floats(0, 1e6) | st.integers())
    def holds(x):
        print("example", x)
        expect.equal("x", 1, 1)
"""


def test_the_seed_fixes_every_example_whichever_modules_are_imported(toy, tmp_path):
    def examples(*words, more=""):
        body = f"{TRACE}print('example', W.tolist())"
        done = toy(body, "-s", "--claims-profile=default", *words, more=SEARCHES + more)
        return [line for line in done.output.splitlines() if "example " in line]

    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "constants.py").write_text(f"N = {[*range(1000, 1200), 1234.5]}")
    first = examples()
    assert first == examples(more="import constants") != examples("--claims-seed=1")


def test_a_crash_that_is_excused_is_still_named(toy):
    source = """
        from attention_claims import reference
        def learn_single_head(oracle, norm_bound):
            if norm_bound > 20:
                raise RuntimeError("too steep")
            return reference.learn_single_head(oracle, norm_bound=norm_bound)
    """
    done = toy(LEARNS, "-k", "steep", source=source, **JUDGES)
    assert (done.status, "raised RuntimeError on an" in " ".join(done.output.split())) == (0, True)
