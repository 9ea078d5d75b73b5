"""Files that others write to as well, and runs that are cut short."""

import subprocess
import sys
from pathlib import Path

import pytest

from attention_claims.results.environment import cache_folder
from attention_claims.results.output import require_writable, write_atomically


def test_a_redirected_log_keeps_what_came_before_and_after(tmp_path):
    code = (
        "from pathlib import Path; from attention_claims.results.output import write_atomically\n"
        "print('before'); write_atomically(Path('/dev/stdout'), 'summary\\n'); print('after')"
    )
    with (tmp_path / "log").open("w") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "before\nsummary\nafter\n"


def test_a_numbered_descriptor_is_written_through(tmp_path):
    with (tmp_path / "log").open("wb", buffering=0) as log:
        log.write(b"1")
        write_atomically(Path(f"/dev/fd/{log.fileno()}"), "2")
        log.write(b"3")
    assert (tmp_path / "log").read_text() == "123"


def test_the_job_summary_is_added_to_and_any_file_keeps_its_mode(tmp_path, monkeypatch):
    summary, other = tmp_path / "summary", tmp_path / "other"
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    for path in (summary, other):
        path.write_text("earlier\n")
        path.chmod(0o606)
        write_atomically(path, "ours\n")
        assert path.stat().st_mode & 0o777 == 0o606
    assert (summary.read_text(), other.read_text()) == ("earlier\n\nours\n", "ours\n")


def test_the_longest_name_can_be_written_and_a_failure_names_the_output(tmp_path):
    require_writable(longest := tmp_path / ("x" * 255))
    write_atomically(longest, "ours")
    assert list(tmp_path.iterdir()) == [longest]
    with pytest.raises(OSError, match=r"nowhere.out\.json"):
        write_atomically(tmp_path / "nowhere" / "out.json", "ours")


def test_earlier_outputs_in_an_input_folder_and_shared_streams_may_be_written(tmp_path):
    earlier = {"results.json": '{"format": 1}', "summary.md": "# Claims", "empty": ""}
    for name, text in earlier.items():
        (tmp_path / name).write_text(text)
    outputs = [tmp_path / name for name in (*earlier, "new.json")]
    require_writable(*outputs, Path("/dev/null"), Path("/dev/null"), inputs=[tmp_path])
    with pytest.raises(ValueError, match="same file"):
        require_writable(*outputs, outputs[-1])


def test_a_relative_cache_is_read_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ATTENTION_CLAIMS_CACHE", "cache")
    assert cache_folder("coq") == tmp_path / "cache" / "coq"
