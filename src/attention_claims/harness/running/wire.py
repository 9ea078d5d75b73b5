"""How messages travel between the harness and an implementation's process."""

import codecs
import json
import pickle
from typing import IO, Any, Protocol

import mpmath
import numpy as np

from attention_claims.contract.numbers import precision
from attention_claims.harness.running.encoding import decode, encode

MAX_LINE_BYTES = 64 * 2**20

GUARD_DIGITS = 5
"""Written beyond the working precision, so that the trip through text costs none of it."""

Message = dict[str, Any]


class ProtocolError(Exception):
    """A message that the harness cannot use. The text says why."""


class Wire(Protocol):
    def write(self, stream: IO[bytes], message: Message, digits: int | None) -> None: ...

    def read(self, stream: IO[bytes], digits: int | None) -> Message:
        """The next message. Raises `EOFError` if there is none."""


def _packed(value: Any) -> Any:
    """Arrays and precise numbers as tuples of plain data, which pickle several times as fast.

    Neither a message's fields nor the lists in them hold any other tuple.
    """
    if type(value) is mpmath.mpf:
        return (*map(int, value._mpf_),)
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value.shape, pickle.PickleBuffer(value.ravel().data)
    if type(value) is np.ndarray and value.dtype == object:
        return value.shape, [*map(_packed, value.flat)]
    return [*map(_packed, value)] if type(value) is list else value


def _unpacked(value: Any) -> Any:
    if type(value) is not tuple:
        return [*map(_unpacked, value)] if type(value) is list else value
    match value:
        case sign, mantissa, exponent, bits:
            return mpmath.mp.make_mpf((sign, mpmath.libmp.MPZ(mantissa), exponent, bits))
        case shape, list(numbers):
            return np.fromiter(map(_unpacked, numbers), object).reshape(shape)
        case shape, data:
            return np.ndarray(shape, np.float64, data)


class PickleWire:
    """For our own worker, where arrays need not pass through text."""

    def write(self, stream: IO[bytes], message: Message, digits: int | None) -> None:
        packed = {key: _packed(value) for key, value in message.items()}
        pickle.dump(packed, stream, pickle.HIGHEST_PROTOCOL)
        stream.flush()

    def read(self, stream: IO[bytes], digits: int | None) -> Message:
        try:
            return {key: _unpacked(value) for key, value in pickle.load(stream).items()}
        except pickle.UnpicklingError as error:  # the other process died in mid-message
            raise EOFError from error


class JsonWire:
    """JSON Lines, for a program in any language. docs/protocol.md is its specification."""

    def write(self, stream: IO[bytes], message: Message, digits: int | None) -> None:
        stream.write(json.dumps(encode(message, digits and digits + GUARD_DIGITS)).encode() + b"\n")
        stream.flush()

    def read(self, stream: IO[bytes], digits: int | None) -> Message:
        line = b""
        while not line:
            raw = stream.readline(MAX_LINE_BYTES + 1)
            if not raw:
                raise EOFError
            if len(raw) > MAX_LINE_BYTES:
                raise ProtocolError(
                    f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
                )
            line = raw.removeprefix(codecs.BOM_UTF8).strip()
        shown = repr(line[:80].decode(errors="replace"))
        try:
            # At high precision a JSON number must not pass through float64.
            message = json.loads(line.decode(), parse_float=str if digits else float)
        except (ValueError, RecursionError) as error:
            raise ProtocolError(
                f"the line {shown} on its stdout is not JSON ({error}); logs belong on stderr"
            ) from None
        if not isinstance(message, dict) or not isinstance(message.get("type"), str):
            raise ProtocolError(f'the line {shown} is not a JSON object with a "type"')
        try:
            with precision(digits):
                return message | {
                    key: decode(message[key]) for key in ("X", "value") if key in message
                }
        except (ValueError, RecursionError) as error:
            raise ProtocolError(f"in the line {shown}: {error}") from None
