"""Results on disk: writing them whole, and reading them as people save them."""

import json
import os
from pathlib import Path
from typing import Any

from attention_claims.results.schema import SCHEMAS, mismatch

FORMAT = 1
MAX_BYTES = 256 * 2**20

Json = dict[str, Any]


class ResultsError(ValueError):
    """A file cannot be used. The message names it and the cause."""


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file whole or not at all."""
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # /dev/stdout, or a pipe: there is nothing to replace
        path.write_bytes(data)
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def json_text(content: Json) -> str:
    return json.dumps(content, indent=1, allow_nan=False) + "\n"


def write_json(path: Path, content: Json) -> None:
    write_atomically(path, json_text(content))


def read_json(path: Path) -> Json:
    """A JSON object of a known format, in UTF-8, UTF-16 or UTF-32, with or without a mark."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ResultsError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise ResultsError(f"cannot read {path}: {error.strerror}") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ResultsError(f"{path} is not valid JSON: {error}") from None
    found = content.get("format") if isinstance(content, dict) else None
    if type(found) is not int or found < 1:
        raise ResultsError(f'{path} is not from attention-claims: it has no "format" number')
    if found > FORMAT:
        raise ResultsError(
            f"{path} has format {found}, but this version reads only up to {FORMAT}: "
            "upgrade attention-claims"
        )
    return dict(content)


def read_results(path: Path, kind: str) -> Json:
    """Results of one of the kinds in `SCHEMAS`."""
    content = read_json(path)
    if problem := mismatch(content, SCHEMAS[kind]):
        raise ResultsError(f"{path} does not hold {kind} results: {problem}")
    return content
