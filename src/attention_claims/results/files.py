"""Results on disk: writing them whole, and reading them as people save them."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from attention_claims.results.output import write_atomically
from attention_claims.results.records import FORMAT

__all__ = [
    "FORMAT",
    "ResultsError",
    "json_text",
    "read_json",
    "read_record",
    "record_text",
    "write_atomically",
    "write_record",
]

MAX_BYTES = 256 * 2**20

ONE_TO_A_LINE = ("claims", "checks", "cases", "tables", "rows")
"""The items of these lists each start a line, so that a diff shows which of them changed."""

Record = TypeVar("Record", bound=msgspec.Struct)


class ResultsError(ValueError):
    """A file cannot be used. The message names it and the cause."""


def json_text(content: object) -> str:
    return json.dumps(content, indent=1, allow_nan=False) + "\n"


def record_text(record: msgspec.Struct) -> str:
    return _laid_out(msgspec.to_builtins(record), "") + "\n"


def _laid_out(record: dict[str, Any], indent: str) -> str:
    def text(key: str, value: Any) -> str:
        if key in ONE_TO_A_LINE and isinstance(value, list) and value:
            lines = (f"{indent} {_laid_out(item, indent + ' ')}" for item in value)
            return "[\n" + ",\n".join(lines) + f"\n{indent}]"
        return json.dumps(value, allow_nan=False)

    return "{" + ", ".join(f"{json.dumps(k)}: {text(k, v)}" for k, v in record.items()) + "}"


def write_record(path: Path, record: msgspec.Struct) -> None:
    write_atomically(path, record_text(record))


def read_json(path: Path) -> dict[str, Any]:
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


def read_record(path: Path, kind: type[Record]) -> Record:
    """The file as this kind of record. Keys that the record does not have are ignored."""
    try:
        return msgspec.convert(read_json(path), kind)
    except msgspec.ValidationError as error:
        raise ResultsError(f"{path} does not hold {kind.__name__.lower()}: {error}") from None
