"""The rules against a false green, shown on toy claims."""

import json
import shlex
import shutil
import textwrap

import pytest

from tests.conftest import CHECKOUT
from tests.processes import run_module

HEADER = """
import pytest
from attention_claims.authoring import *

CLAIM = Claim("toy", "A toy.", "nowhere", Origin.OURS, 1, {"n": Setting(3, 1, 9, "a size")})
"""


def run_pytest(pytester, *words):
    done = run_module("pytest", *words, folder=pytester.path)
    return pytest.RunResult(done.status, done.output.splitlines(), done.output.splitlines(), 0)


def toy_check(name, body, options="", fixtures="expect"):
    mark = f"@check(Evidence.PROPERTY{options})"
    return f'\n{mark}\ndef test_{name}({fixtures}):\n    "Toy."\n    {body}\n'


PASSES = toy_check("passes", "expect.at_most('x', 1, 2)")
FAILS = toy_check("fails", "expect.at_most('x', 3, 2)")
JUDGES = toy_check(
    "judges",
    "impl.solve(clipped_logit_call(0.5, 'toy'), {'error': 1e-9})",
    ", judges='clipped_logit'",
    "impl",
)


@pytest.fixture
def toy(pytester):
    """Run a claims folder whose one claim has these checks. Returns the run and the claim."""
    folder = pytester.mkpydir("claims")
    shutil.copy(CHECKOUT / "claims" / "conftest.py", folder)

    def run(checks, *words, impl=None):
        (folder / "test_toy.py").write_text(HEADER + checks, encoding="utf-8")
        if impl:
            pytester.makepyfile(mine=textwrap.dedent(impl))
            words = (*words, "--claims-impl=mine.py")
        target = [] if any("::" in word for word in words) else ["claims"]
        done = run_pytest(pytester, *target, "--claims-json=out.json", *words)
        out = pytester.path / "out.json"
        return done, json.loads(out.read_text())["claims"][0] if out.exists() else None

    return run


def test_a_new_claim_is_one_file(toy):
    done, claim = toy(PASSES + JUDGES, "-v", "--claims-seed=7")
    assert (done.ret, claim["verdict"], claim["incomplete"]) == (0, "holds", False)
    done.stdout.fnmatch_lines(
        ["*judging the reference*", "*seed 7, profile default", "toy*holds*x 1 <= 2", "*- judges:*"]
    )


@pytest.mark.parametrize(
    ("check", "verdict", "reason"),
    [
        (toy_check("nan", "expect.at_most('x', float('nan'), 2)"), "violated", "x is nan"),
        (toy_check("empty", "expect.note('x', 1)"), "error", "compared nothing"),
        (toy_check("bug", "1 / 0"), "error", "ZeroDivisionError"),
        (toy_check("fixture", "pass", fixtures="missing"), "error", "missing"),
        (toy_check("open", "raise Undecided('too close')"), "undecided", "too close"),
        ("\n@pytest.mark.xfail" + FAILS, "violated", "x is 3"),
        (
            toy_check("idle", "expect.equal('x', 1, 1)", ", judges='attention'", "impl, expect"),
            "error",
            "never called attention",
        ),
    ],
    ids=["nan", "empty", "bug", "fixture", "undecided", "xfail", "idle"],
)
def test_the_worst_check_decides(toy, check, verdict, reason):
    done, claim = toy(PASSES + check)
    assert (done.ret, claim["verdict"]) == (1, verdict)
    assert reason in claim["reason"]


INTERRUPTS = toy_check("interrupts", "raise KeyboardInterrupt")


@pytest.mark.parametrize(
    ("checks", "words"),
    [
        (PASSES + FAILS, ["-k", "passes"]),
        (PASSES + FAILS, ["-k", "passes", "-n", "1"]),
        (PASSES + FAILS, ["claims/test_toy.py::test_passes"]),
        (FAILS + PASSES, ["-x"]),
        (PASSES + INTERRUPTS, []),
    ],
    ids=["-k", "xdist", "node-id", "-x", "ctrl-c"],
)
def test_a_partial_run_is_marked(toy, checks, words):
    done, claim = toy(checks, *words)
    assert claim["incomplete"]
    done.stdout.fnmatch_lines(["Claims: 1 incomplete*"])
    done.stdout.no_fnmatch_line("toy*holds*")


OTHER_FUNCTION = "def attention(X, heads): return 0"


def test_a_proof_earns_an_implementation_nothing(toy):
    done, claim = toy(PASSES + JUDGES, impl=OTHER_FUNCTION)
    assert (done.ret, claim["verdict"]) == (1, "not-implemented")  # it judged nothing
    done, claim = toy(PASSES, "--claims-id=toy", impl=OTHER_FUNCTION)
    assert (claim["verdict"], claim["checks"][0]["verdict"]) == ("not-applicable", "holds")
    done.stdout.fnmatch_lines(["*earn the implementation nothing: toy (1)*"])


def test_asking_for_a_missing_function_fails(toy):
    done, claim = toy(PASSES + JUDGES, "--claims-id=toy", impl=OTHER_FUNCTION)
    assert (done.ret, claim["verdict"]) == (1, "not-implemented")


def test_no_known_function_is_a_usage_error(toy):
    done, _ = toy(JUDGES, impl="def clipped_logits(alpha): return 0")
    assert done.ret == 4
    done.stderr.fnmatch_lines(
        ["*none of the contract's functions*", "*did you mean clipped_logit?*"]
    )


def test_the_line_to_paste_reproduces_the_failure(toy, pytester):
    words = ("--claims-seed=5", "--claims-set", "n=4")
    done, _ = toy(PASSES + JUDGES, *words, impl="def clipped_logit(alpha): return 0.25")
    done.stdout.fnmatch_lines(["*error is 0.25, but must be <= 1e-9", "*clipped_logit(alpha=0.5)"])
    line = next(line for line in done.outlines if line.startswith("  reproduce"))
    assert "--claims-seed=5 --claims-set=n=4" in line
    run_pytest(pytester, *shlex.split(line)[2:]).assert_outcomes(failed=1, deselected=1)


def test_an_unmarked_test_is_refused(toy):
    done, _ = toy(PASSES + "def test_plain(): pass")
    assert done.ret == 4
    done.stderr.fnmatch_lines(["*test_plain must be marked with @check or @theorem"])


def test_an_edited_reference_that_is_not_installed_stops_the_run(toy, pytester):
    edited = shutil.copytree(CHECKOUT / "reference", pytester.path / "reference")
    assert toy(PASSES)[0].ret == 0
    (edited / "model.py").write_text("")
    done, _ = toy(PASSES)
    assert done.ret == 4
    done.stderr.fnmatch_lines(["*installed reference*differs*"])


def test_other_suites_are_left_alone(pytester):
    pytester.makepyfile("def test_own(request): assert 'expect' not in request.fixturenames")
    done = pytester.runpytest_subprocess("--fixtures")
    done.stdout.no_fnmatch_line("expect*")
    assert pytester.runpytest_subprocess().ret == 0
    assert pytester.runpytest_subprocess("--claims-impl=mine.py").ret == 4


def test_an_interrupted_run_leaves_earlier_results_alone(toy):
    toy(PASSES)
    done, claim = toy(PASSES + INTERRUPTS)
    assert (done.ret, claim["incomplete"]) == (2, False)
    done.stdout.fnmatch_lines(["*cut short*"])


def test_a_check_cannot_call_itself_formal(toy):
    _, claim = toy(PASSES.replace("Evidence.PROPERTY", "Evidence.FORMAL, proves_claim=True"))
    assert (claim["verdict"], claim["proof"]) == ("error", "none")
