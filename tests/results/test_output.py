"""Files that others write to as well, and runs that are cut short."""

import subprocess
import sys
from pathlib import Path

from attention_claims.results.output import write_atomically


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
