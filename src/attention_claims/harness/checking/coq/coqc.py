"""Finding Coq or Rocq, and running its compiler and its checker."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from attention_claims.harness.checking.coq.sources import LIBRARY, OWN_LIBRARY, file_of
from attention_claims.harness.checking.coq.status import ProofError, Status

OLDEST = (8, 16)
VERSION_SECONDS = 60
STANDARD_LIBRARY_PACKAGE = "libcoq-stdlib"
HOW_TO_INSTALL = (
    f"install Coq 8.16 or later, as with `apt install coq {STANDARD_LIBRARY_PACKAGE}` "
    "(see docs/proofs.md)"
)

# The compiler and the checker. Rocq 9 may come without the commands of Coq.
_COMMANDS = ((["coqc"], ["coqchk"]), (["rocq", "compile"], ["rocq", "check"]))

# With -R, the files beside an outside claim can require each other by their bare names.
_LOAD_PATH = ("-Q", LIBRARY, LIBRARY, "-R", OWN_LIBRARY, OWN_LIBRARY)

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
    compiler: list[str]
    checker: list[str]
    version: str
    identity: tuple[str, ...]
    """Tells installations apart: compiled files load only in the one that made them."""
    timeout: float

    @classmethod
    def find(cls, timeout: float) -> Self:
        for (program, *words), (checker, *checker_words) in _COMMANDS:
            if found := shutil.which(program):
                path = Path(found).absolute()
                beside = str(path.with_name(checker))
                return cls._identify(path, words, [beside, *checker_words], timeout)
        raise ProofError(Status.COQ_MISSING, f"neither coqc nor rocq was found: {HOW_TO_INSTALL}")

    @classmethod
    def _identify(cls, path: Path, words: list[str], checker: list[str], timeout: float) -> Self:
        done = _run([str(path), "--version"], None, min(timeout, VERSION_SECONDS))
        version = re.search(r"version ((\d+)\.(\d+)\S*)", done.stdout)
        if done.returncode or not version:
            raise _failed("it does not tell its version", done.stdout + done.stderr)
        if (int(version[2]), int(version[3])) < OLDEST:
            raise ProofError(Status.COQ_TOO_OLD, f"Coq {version[1]} is too old: {HOW_TO_INSTALL}")
        identity = (done.stdout, str(path.resolve()), str(path.stat().st_mtime))
        return cls([str(path), *words], checker, version[1], identity, timeout)

    def compile(self, module: str, text: str, libraries: Mapping[str, bytes]) -> Compiled:
        """Compile one file in a folder that holds nothing else but `libraries`."""
        with _folder_of(libraries) as folder:
            source = _path_of(module, ".v")
            (folder / source).write_text(text, encoding="utf-8")
            command = [*self.compiler, "-q", "-noglob", *_LOAD_PATH, str(source)]
            done = _run(command, folder, self.timeout)
            if done.returncode == 0 and (library := folder / _path_of(module, ".vo")).exists():
                return Compiled(library.read_bytes(), done.stdout)
        raise self._explain(file_of(module), done)

    def recheck(self, libraries: Mapping[str, bytes]) -> None:
        """Check compiled files with coqchk, which has the kernel alone and loads no plugin.

        It takes the standard library on trust, since checking that takes minutes.
        """
        modules = [word for module in libraries for word in ("-norec", module)]
        with _folder_of(libraries) as folder:
            done = _run([*self.checker, "-silent", *_LOAD_PATH, *modules], folder, self.timeout)
        if done.returncode:
            raise _failed(f"coqchk ended with status {done.returncode}", done.stdout + done.stderr)

    def _explain(self, file: str, done: subprocess.CompletedProcess[str]) -> ProofError:
        before, is_error, message = done.stderr.partition("Error:")
        if done.returncode < 0:
            return _failed(f"signal {-done.returncode} ended it in {file}", done.stderr)
        if done.returncode != 1 or not is_error or _OWN_FAILURE.search(" ".join(message.split())):
            return _failed(f"it did not finish {file} (status {done.returncode})", done.stderr)
        lines = re.findall(r", line \d+", before)  # earlier ones belong to warnings
        reason = f"Coq {self.version} rejects {file}{lines[-1] if lines else ''}"
        return ProofError(Status.REJECTED, reason, done.stderr.strip())


@contextmanager
def _folder_of(libraries: Mapping[str, bytes]) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="attention-claims-") as name:
            for library in (LIBRARY, OWN_LIBRARY):
                Path(name, library).mkdir()
            for module, compiled in libraries.items():
                Path(name, _path_of(module, ".vo")).write_bytes(compiled)
            yield Path(name)
    except OSError as error:
        raise _failed(f"it has no folder to work in ({error})") from None


def _path_of(module: str, suffix: str) -> Path:
    return Path(*module.split(".")).with_suffix(suffix)


def _run(command: list[str], cwd: Path | None, timeout: float) -> subprocess.CompletedProcess[str]:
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
