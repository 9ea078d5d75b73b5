"""Results on disk, each under a hash of all that went into it.

An entry is one file that starts with its own checksum, so one that is damaged is simply absent.
A cache that cannot be written costs time, and nothing else.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

LOCK_SECONDS = 600
"""Past this, a process stops waiting for another's result and works it out itself."""


def cached(folder: Path, inputs: object, compute: Callable[[], bytes]) -> bytes:
    """`compute()`, or its earlier result for the same `inputs`. Exceptions are never stored."""
    entry = folder / hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
    if (result := _load(entry)) is not None:
        return result

    from filelock import FileLock  # slow to import, and a warm run does not need it

    with ExitStack() as stack:
        # The lock only saves work: without it, two processes store equally good results.
        with suppress(OSError, NotImplementedError):
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(entry.with_suffix(".lock"), timeout=LOCK_SECONDS))
        if (result := _load(entry)) is None:
            result = compute()
            with suppress(OSError):
                entry.write_bytes(_checksum(entry, result) + result)
    return result


def _load(entry: Path) -> bytes | None:
    try:
        stored = entry.read_bytes()
    except OSError:
        return None
    size = hashlib.sha256().digest_size
    return stored[size:] if stored[:size] == _checksum(entry, stored[size:]) else None


def _checksum(entry: Path, result: bytes) -> bytes:
    return hashlib.sha256(entry.name.encode() + result).digest()
