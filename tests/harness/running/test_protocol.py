"""Programs that speak JSON Lines."""

import io
import shlex
import sys

import mpmath
import pytest

from attention_claims.harness.running import wire
from attention_claims.harness.running.program import split_command
from tests.conftest import CHECKOUT, needs_node

HELLO = '{"type": "hello", "protocol": 1, "functions": ["clipped_logit"]}'

# The reference behind the protocol, written as Windows tools write: a mark, CRLF, blank lines.
RELAY = r"""
import json, sys, mpmath, numpy as np
from attention_claims import Oracle, reference

def send(**message):
    line = json.dumps(message, default=text) + "\r\n\r\n"
    sys.stdout.buffer.write(line.encode("utf-8-sig"))
    sys.stdout.flush()

def text(x):
    return x.tolist() if isinstance(x, np.ndarray) else mpmath.nstr(x, mpmath.mp.dps + 5)

def ask(X):
    send(type="query", X=[[1, 2, 3, 4, 5, 6, 7] * 9])
    assert "shape" in json.loads(input())["message"]
    send(type="query", X=X)
    y = json.loads(input())["y"]
    assert isinstance(y[0], str) == bool(call["digits"])
    return [mpmath.mpf(x) for x in y]

input()
names = ["learn_single_head"]
send(type="hello", protocol=1, functions=names, arbitrary_precision=names)
for line in sys.stdin:
    call = json.loads(line)
    with mpmath.workdps(call["digits"] or 15):
        oracle = Oracle(ask, call["arguments"]["d"], digits=call["digits"])
        send(type="result", value=reference.learn_single_head(oracle, **call["arguments"]))
"""


@pytest.fixture
def program(tmp_path):
    def write(source):
        (tmp_path / "my program.py").write_text(source)
        return f"--claims-command={shlex.join([sys.executable, '-u', 'my program.py'])}"

    return write


@pytest.mark.slow
@needs_node
def test_the_javascript_example_passes(audit):
    done = audit("--claims-command", shlex.join(["node", str(CHECKOUT / "examples/learner.js")]))
    assert (done.status, list(done.verdicts.values()).count("holds")) == (0, 4)


@pytest.mark.slow
def test_a_thousand_digits_survive_the_trip(audit, program):
    done = audit(program(RELAY), "--claims-id=exact-recovery", "--claims-profile=quick")
    assert done.status == 0
    checks = {check["name"]: check for check in done.claim("exact-recovery")["checks"]}
    finest = checks["guarantee[precise]"]["series"]["error by precision"][0]
    assert mpmath.mpf(finest["error"]) < mpmath.mpf("1e-990")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("print('starting up')", "the line 'starting up' on its stdout is not JSON"),
        ("import sys; sys.exit('no licence')", "exited with status 1\nno licence"),
        (f"print({HELLO.replace('1', '2')!r})", "protocol 1"),
        (f"print({HELLO.replace('clipped_', 'clip_')!r})", "did you mean clipped_logit?"),
    ],
)
def test_a_bad_handshake_is_a_usage_error(audit, program, source, message):
    done = audit(program(source))
    assert done.status == 4
    assert message in done.output


def test_a_command_is_not_given_to_a_shell(audit, tmp_path):
    done = audit("--claims-command", "no-such-program; touch made")
    assert (done.status, (tmp_path / "made").exists()) == (4, False)
    assert "no-such-program; did not start" in done.output


@pytest.mark.parametrize(
    ("reply", "verdict", "reason"),
    [
        ("debug: 3", "error", "not JSON"),
        ('{"type": "result", "value": "abc"}', "error", "'abc' is not a decimal number"),
        ('{"type": "query", "X": [[1]]}', "error", "'query' was not expected"),
        ('{"type": "refusal", "name": "NotConverged"}', "violated", "NotConverged"),
    ],
)
def test_a_bad_reply_gets_a_verdict(audit, program, reply, verdict, reason):
    source = f"input(); print({HELLO!r})\nwhile True: input(); print({reply!r})"
    claim = audit(program(source), "--claims-id=clipped-logit", "-x").claim("clipped-logit")
    assert claim["verdict"] == verdict
    assert reason in claim["reason"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b" " * 300 + b"{}", "longer than the limit"),
        (b"[1]", "not a JSON object"),
        (b"\xff\xfe", "not JSON"),
        (b'{"type": "result", "value": "1e999999999"}', "exponent"),
    ],
)
def test_lines_that_are_refused(monkeypatch, line, cause):
    monkeypatch.setattr(wire, "MAX_LINE_BYTES", 200)
    with pytest.raises(wire.ProtocolError, match=cause):
        wire.JsonWire().read(io.BytesIO(line), None)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r"C:\tools\node.exe ..\learner.js", [r"C:\tools\node.exe", r"..\learner.js"]),
        (r'"C:\Program Files\a.exe" \\host\b', [r"C:\Program Files\a.exe", r"\\host\b"]),
        (r"node my\ learner.js #1", ["node", "my learner.js", "#1"]),
    ],
)
def test_a_command_keeps_the_backslashes_of_a_windows_path(command, words):
    assert split_command(command) == words
