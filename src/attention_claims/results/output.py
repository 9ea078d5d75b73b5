"""Writing a file whole or not at all, and never over an input or what others wrote to a stream."""

import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterable
from contextlib import suppress
from importlib.machinery import all_suffixes
from pathlib import Path

REPORT_SUFFIXES = (".md", ".npz", ".pdf", ".png", ".svg", ".xml")
"""What our commands write, apart from JSON."""


def require_writable(*outputs: Path | None, inputs: Iterable[Path | None] = ()) -> None:
    """Raise `ValueError` for an output that cannot be written, or that would replace an input.

    Every Python module counts as an input, since any may be imported. An input that is a folder
    stands for the files in it, apart from our own earlier outputs.
    """
    sources, taken = list(filter(None, inputs)), set()
    for path in filter(None, outputs):
        try:
            _try_writing(path)
            if path.is_file() and (source := _input_at(path, sources)):
                raise ValueError(f"writing {path} would overwrite {source}: name another file")
        except OSError as error:
            raise ValueError(f"cannot write {path}: {error.strerror}") from None
        if path.resolve() in taken and not is_shared(path):
            raise ValueError(f"two outputs name the same file, {path}")
        taken.add(path.resolve())


def _try_writing(path: Path) -> None:
    with suppress(FileNotFoundError):
        path.stat()  # raises for a name that is too long, and for a loop of links
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder, not a file")
    if not (is_shared(path) and path.exists()):
        (draft := _draft_of(path.resolve())).touch()
        draft.unlink()
    elif _descriptor_of(path) is None and not os.access(path, os.W_OK):
        raise ValueError(f"cannot write {path}: it is read-only")


def _input_at(path: Path, sources: list[Path]) -> str | None:
    """The input that this existing file is, under whatever name or link."""
    for source in sources:
        if source.is_file() and source.samefile(path):
            return f"the input {source}"
        if source.is_dir() and not _is_earlier_output(path):
            files = (file for file in source.rglob("*") if file.is_file())
            if any(file.samefile(path) for file in files):
                return f"a file of the input {source}"
    is_code = any(name.suffix in all_suffixes() for name in (path, path.resolve()))
    return "Python code" if is_code else None


def _is_earlier_output(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(64)
    is_our_json = re.match(rb'\{\s*"format": \d', start) is not None
    return is_our_json or not start or path.resolve().suffix.lower() in REPORT_SUFFIXES


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace a file, keeping its mode. A device, a pipe or a job summary is added to."""
    data = content.encode() if isinstance(content, str) else content
    if (descriptor := _descriptor_of(path)) is not None:
        # Opening it again would write at another offset than the process's own output does.
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        with open(descriptor, "wb", closefd=False) as shared:
            shared.write(data)
    elif is_shared(path):
        with path.open("ab") as file:
            file.write(b"\n" * (path.stat().st_size > 0) + data)
    else:
        _replace(path.resolve(), data)


def is_shared(path: Path) -> bool:
    """Whether others write to it too, so that it must never be replaced."""
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    is_summary = bool(summary and Path(summary).resolve() == path.resolve())
    return is_summary or (path.exists() and not path.is_file()) or _descriptor_of(path) is not None


def _descriptor_of(path: Path) -> int | None:
    """The open descriptor of this process that the path stands for, as /dev/stdout does."""
    is_numbered = path.parent.name == "fd" and path.name.isdecimal()
    for descriptor in [int(path.name)] if is_numbered else [1, 2]:
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


def _replace(path: Path, data: bytes) -> None:
    draft = _draft_of(path)
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:  # it would name the draft
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
