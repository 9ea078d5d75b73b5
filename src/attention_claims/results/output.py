"""Writing a file whole or not at all, and leaving alone what others have written to a stream."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path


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


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
