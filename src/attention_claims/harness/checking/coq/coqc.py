"""Finding and running coqc."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from attention_claims.harness.checking.coq.sources import LIBRARY
from attention_claims.harness.checking.coq.status import ProofError, Status

OLDEST = (8, 16)
VERSION_SECONDS = 60
HOW_TO_INSTALL = "install Coq 8.16, as with `apt install coq` (see docs/proofs.md)"

# Coq reports these as errors at a line of ours, though they say nothing about that line.
_OWN_FAILURE = re.compile(
    r"\bAnomaly\b|Out of memory|Stack overflow|User interrupt|System error"
    r"|inconsistent assumptions|bad (magic|version) number|is corrupted"
)


@dataclass(frozen=True)
class Compiled:
    library: bytes
    printed: str


@dataclass(frozen=True)
class Coqc:
    path: str
    version: str
    identity: tuple[str, ...]
    """Tells installations apart: compiled files load only in the one that made them."""
    timeout: float

    @classmethod
    def find(cls, timeout: float) -> Self:
        if (found := shutil.which("coqc")) is None:
            raise ProofError(Status.COQ_MISSING, f"coqc was not found: {HOW_TO_INSTALL}")
        path = Path(found).absolute()
        done = _run([str(path), "--version"], None, min(timeout, VERSION_SECONDS))
        version = re.search(r"version ((\d+)\.(\d+)\S*)", done.stdout)
        if done.returncode or not version:
            raise _failed("it does not tell its version", done.stdout + done.stderr)
        if (int(version[2]), int(version[3])) < OLDEST:
            raise ProofError(Status.COQ_TOO_OLD, f"Coq {version[1]} is too old: {HOW_TO_INSTALL}")
        identity = (done.stdout, str(path.resolve()), str(path.stat().st_mtime))
        return cls(str(path), version[1], identity, timeout)

    def compile(self, module: str, text: str, libraries: Mapping[str, bytes]) -> Compiled:
        """Compile one file in a folder that holds nothing else but `libraries`."""
        try:
            with tempfile.TemporaryDirectory(prefix="attention-claims-") as name:
                source = Path(name, f"{module}.v")
                source.write_text(text, encoding="utf-8")
                for other, library in libraries.items():
                    Path(name, f"{other}.vo").write_bytes(library)
                command = [self.path, "-q", "-noglob", "-Q", ".", LIBRARY, source.name]
                done = _run(command, name, self.timeout)
                if done.returncode == 0 and source.with_suffix(".vo").exists():
                    return Compiled(source.with_suffix(".vo").read_bytes(), done.stdout)
        except OSError as error:
            raise _failed(f"it has no folder to work in ({error})") from None
        raise self._explain(source.name, done)

    def _explain(self, file: str, done: subprocess.CompletedProcess[str]) -> ProofError:
        before, is_error, message = done.stderr.partition("Error:")
        if done.returncode < 0:
            return _failed(f"signal {-done.returncode} ended it in {file}", done.stderr)
        if done.returncode != 1 or not is_error or _OWN_FAILURE.search(" ".join(message.split())):
            return _failed(f"it did not finish {file} (status {done.returncode})", done.stderr)
        lines = re.findall(r", line \d+", before)  # earlier ones belong to warnings
        reason = f"Coq {self.version} rejects {file}{lines[-1] if lines else ''}"
        return ProofError(Status.REJECTED, reason, done.stderr.strip())


def _run(command: list[str], cwd: str | None, timeout: float) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise _failed(f"it took over {timeout:g} s for {command[-1]}") from None
    except OSError as error:
        raise _failed(f"it cannot be started ({error})") from None


def _failed(how: str, detail: str = "") -> ProofError:
    return ProofError(Status.COQ_FAILED, f"Coq failed: {how}", detail.strip())
