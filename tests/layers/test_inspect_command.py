"""`attention-claims inspect`, called in this process."""

import json

import pytest

from attention_claims.cli import main, progress

MINE = """
import sys
from tests.layers.modern_ports import Port, modern_layer

print("loading")
layer = modern_layer("plain", d=8, heads=2)
right, wrong = Port(layer), Port(layer, "scale-3%-high")
padded, chunked = right.padded, right.chunked
bad_padded, bad_chunked = Port(layer, "pad-ignored").padded, Port(layer, "cache-unused").chunked
clamped = Port(layer, "scores-clamped")
exits = lambda X: sys.exit(0)
"""


@pytest.fixture
def inspect(tmp_path, monkeypatch, capsys):
    (tmp_path / "my_port.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)

    def run(line):
        words = line.replace("@", "my_port.py:").split()
        return main(["inspect", *words, "--max-length", "16"]), *capsys.readouterr()

    return run


def test_against_a_layer(inspect, monkeypatch):
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    assert inspect("@right --expect @layer")[0] == 0
    status, out, err = inspect("@wrong --expect @layer --json")
    assert (status, json.loads(out)["findings"][0]["code"]) == (1, "scale")
    assert (err.count("loading"), "mistakes tried" in err) == (1, True)


def test_max_score(inspect):
    assert inspect("@clamped --expect @layer")[0] == 1
    status, out, _ = inspect("@clamped --expect @layer --max-score 10")
    assert (status, out.startswith("matches\n- overflow")) == (0, True)


def test_against_a_function(inspect):
    assert inspect("@right --expect @right --d 8")[0] == 0
    assert inspect("@wrong --expect @right --d 8")[0] == 1
    status, _, err = inspect("@right --expect @right")
    assert (status, "give --d" in err) == (2, True)


def test_with_nothing_expected(inspect):
    status, out, _ = inspect("@right --d 8 --padded @padded --chunked @chunked")
    assert (status, "2 heads" in out) == (0, True)
    status, out, _ = inspect("@right --d 8 --padded @bad_padded --chunked @bad_chunked")
    assert (status, "- padding:" in out, "- cache:" in out) == (1, True, True)


def test_bad_input(inspect):
    status, _, err = inspect("@rihgt --d 8")
    assert status == 2
    assert err.endswith("error: my_port.py has no rihgt (did you mean right?)\n")
    status, _, err = inspect("@exits --expect @layer")
    assert (status, "sys.exit(0)" in err) == (2, True)
