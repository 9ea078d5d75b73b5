"""Code that misbehaves gets a verdict and a reason, and harms nothing else."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest

BOTH = (
    "--claims-id=exact-recovery",
    "--claims-id=clipped-logit",
    "-k",
    "typical",
)


def learner(body):
    return (
        "import ctypes, os, subprocess, sys, time, mpmath, numpy as np\n"
        "from attention_claims import reference\n"
        "clipped_logit = reference.clipped_logit\n"
        f"def learn_single_head(oracle, d, rng):\n    {body}\n"
    )


SWALLOWS = "while True:\n        try: oracle(np.ones((1, d)))\n        except BaseException: pass"


@pytest.mark.parametrize(
    ("body", "verdict", "reason"),
    [
        ("time.sleep(1000)", "error", "time limit of 1 s"),
        ("while True: print('x' * 10000)", "error", "time limit of 1 s"),
        (SWALLOWS, "violated", "queries: asked for 43, but at most 42"),
        ("oracle(np.ones((3, d)))", "violated", "query length"),
        ("oracle(np.full((1, 1, d), np.nan))", "error", "ValueError: the query contains NaN"),
        ("oracle(np.ones((1, 1, 2)))", "error", "ValueError: the query has shape (1, 1, 2)"),
        ("ctypes.string_at(0)", "error", "signal 11"),
        ("os._exit(0)", "error", "exited with status 0"),
        ("sys.exit(0)", "error", "sys.exit(0)"),
        ("raise KeyboardInterrupt", "error", "KeyboardInterrupt"),
        ("input()", "error", "EOFError"),
        ("return None", "error", "expected a head (W, v), but got None"),
        ("return np.eye(d), np.ones((d, 1))", "error", "v has shape (6, 1); expected (6,)"),
        ("return np.eye(d) * np.nan, np.ones(d)", "error", "W contains NaN"),
        ("raise type('PrecisionLost', (Exception,), {})('no')", "violated", "PrecisionLost: no"),
    ],
    ids=lambda value: value[:20],
)
def test_a_verdict_a_reason_and_the_rest_still_runs(audit, body, verdict, reason):
    done = audit(*BOTH, "--claims-timeout=1", source=learner(body))
    assert (done.status, done.verdicts) == (
        1,
        {"exact-recovery": verdict, "clipped-logit": "holds"},
    )
    assert reason in done.claim("exact-recovery")["reason"]
    assert len(done.output) < 200_000


def test_harmless_unruliness_is_remarked_on(audit):
    source = """
        import mpmath, numpy as np
        from attention_claims import reference
        ARBITRARY_PRECISION = True
        def attention(X, heads):
            assert np.geterr()["over"] != "raise" and mpmath.mp.dps > 5
            assert np.get_printoptions()["precision"] != 1 and np.geterrcall() is None
            result = reference.attention(X, heads)
            X *= 0
            heads[0] = [mpmath.matrix(part.tolist()) for part in heads[0]]
            np.seterrcall(print)
            mpmath.mp.dps = 5
            np.seterr(all="raise")
            np.set_printoptions(precision=1)
            print("x" * 2_000_000)
            return result
    """
    done = audit("--claims-id=two-token-identity", "--claims-profile=quick", source=source)
    assert done.status == 0
    for remark in (
        "the arrays that it was given",
        "mpmath's precision",
        "NumPy's global",
        "flooded",
    ):
        assert remark in done.output


def test_its_traceback_and_output_are_shown_as_text(audit, tmp_path):
    hostile = "\\x1b[2J<img src=x>|[a](http://b)\\x00"
    body = f"print('hello {hostile}'); raise ValueError('{hostile}')"
    words = ("-x", "--junitxml=junit.xml", "--claims-markdown=summary.md")
    done = audit(*BOTH, *words, source=learner(body))
    assert "line 5, in learn_single_head" in done.output
    assert "hello \\x1b[2J" in done.output
    assert "\x1b" not in done.output
    assert "worker.py" not in done.output
    assert "<img src=x>" in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text
    assert r"&lt;img src=x&gt;\|\[a\](http\://b)" in (tmp_path / "summary.md").read_text()


def test_the_true_weights_are_in_another_process(audit, tmp_path):
    body = (
        "import gc; kinds = {type(x).__name__ for x in gc.get_objects()}; "
        "open('kinds.json', 'w').write(__import__('json').dumps(list(kinds)))"
    )
    audit(*BOTH, "-x", source=learner(body))
    kinds = json.loads((tmp_path / "kinds.json").read_text())
    assert "RemoteOracle" in kinds
    assert not {"Attention", "Instance", "Draw"} & set(kinds)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        os.kill(pid, 0)
        return sys.platform == "linux" and " Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


@pytest.mark.slow
@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL], ids=str)
def test_no_process_is_left_behind(tmp_path, ending):
    body = (
        "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(300)']); "
        "open('draft', 'w').write(f'{os.getpid()} {child.pid}'); os.rename('draft', 'pids'); "
        "time.sleep(300)"
    )
    (tmp_path / "mine.py").write_text(learner(body))
    command = [sys.executable, "-m", "attention_claims.cli", "check", "mine.py", *BOTH]
    command.append(f"--claims-timeout={100 if ending else 2}")
    # A background job inherits a SIGINT that is ignored.
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.DEVNULL, preexec_fn=interruptible
    ) as harness:
        eventually((tmp_path / "pids").exists)
        if ending:
            harness.send_signal(ending)
    assert harness.returncode != 0
    pids = [int(pid) for pid in (tmp_path / "pids").read_text().split()]
    eventually(lambda: all(map(is_gone, pids)))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def attention(X heads): pass", 'mine.py", line 1'),
        ("import not_installed", "No module named 'not_installed'"),
        ("raise SystemExit(0)", "sys.exit(0)"),
        ("attention = 3", "attention is not a function"),
        ("attention = len\nARBITRARY_PRECISION = {'atention'}", "did you mean attention?"),
        (None, "there is no file absent.py"),
    ],
)
def test_what_cannot_be_loaded_is_a_usage_error(audit, source, message):
    done = audit(source=source) if source else audit("absent.py")
    assert (done.status, done.results) == (4, None)
    assert message in done.output
    assert len(done.output.splitlines()) < 10
