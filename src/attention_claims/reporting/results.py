"""Results on disk."""

import json
import os
from pathlib import Path
from typing import Any

FORMAT = 1


def write_atomically(path: Path, content: str) -> None:
    """Replace the file whole or not at all."""
    if path.exists() and not path.is_file():  # /dev/stdout, or a pipe: there is nothing to replace
        path.write_text(content, encoding="utf-8")
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_text(content, encoding="utf-8", newline="\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(content, indent=1, allow_nan=False) + "\n")
