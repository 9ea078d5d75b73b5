"""Every command refuses, before its work, an output that is an input or that cannot be written."""

import shlex
import shutil

import pytest

from attention_claims.cli import main
from tests.conftest import CHECKOUT

FILES = {
    "mine.py": "from attention_claims.reference import *",
    "helper.py": "",
    "package/__init__.py": "from attention_claims.reference import *",
    "package/weights.json": "[1, 2]",
    "my learner.js": "// a learner",
    "learner.js": "// a learner",
    "model/config.json": "{}",
    "model/model.safetensors": "weights",
    "record.json": '{"format": 1}',
}


@pytest.fixture
def refused(tmp_path, monkeypatch, capsys, cli):
    """Run a command among those files. It must change none of them, and its message is returned."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    shutil.copy(CHECKOUT / ".ci" / "baseline.json", tmp_path)
    (tmp_path / "link").symlink_to("mine.py")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "hard link").hardlink_to(tmp_path / "baseline.json")
    monkeypatch.chdir(tmp_path)

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def run(line):
        before, words = contents(), shlex.split(line)
        if words[0] == "check":  # pytest cannot run inside pytest
            done = cli(*words, "--claims-id=clipped-logit")
            status, message = done.status, done.output
        else:
            status, message = main(words), capsys.readouterr().err
        assert (status, contents()) == (4 if words[0] == "check" else 2, before), message
        return message

    return run


@pytest.mark.parametrize(
    "line",
    [
        "check mine.py --claims-json mine.py",
        "check mine.py --junitxml link",
        "check package --claims-markdown package/weights.json",
        "check --claims-baseline baseline.json --claims-markdown 'hard link'",
        "check --claims-command 'node learner.js' --claims-json learner.js",
        "bench mine.py --record mine.py",
        "bench mine --record helper.py",
        "bench package.sub:object --record package/weights.json",
        "bench mine.py --against record.json --record model/../record.json",
        "sweep noisy-recovery d=2 --impl mine.py --json link",
        "sweep noisy-recovery d=2 --command 'node \"my learner.js\"' --json 'my learner.js'",
        "sweep noisy-recovery d=2 --command 'sh -c \"node learner.js\"' --json learner.js",
        "inspect mine.py:attention --d 4 --json mine.py",
        "inspect mine.py:attention --expect model --json model/config.json",
        "recover model --save model/model.safetensors",
    ],
)
def test_no_output_replaces_an_input(refused, line):
    assert "would overwrite" in refused(line)


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("check --claims-json", "/proc/out.json"),
        ("check --claims-save", "mine.py"),
        ("bench --record", "/proc/out.json"),
        ("bench --record", "loop"),
        ("sweep noisy-recovery d=2 --json", "mine.py/out.json"),
        ("inspect mine.py:attention --d 4 --json", "model"),
        pytest.param("recover model --save", "x" * 300, id="too long"),
    ],
)
def test_an_output_that_cannot_be_written_is_named(refused, line, output):
    message = refused(f"{line} {output}")
    assert ("cannot write" in message, output in message) == (True, True), message
