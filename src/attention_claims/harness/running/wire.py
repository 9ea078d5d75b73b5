"""How messages travel between the harness and an implementation's process."""

import codecs
import json
import pickle
from typing import IO, Any, Protocol

import mpmath
import numpy as np
from msgspec import msgpack

from attention_claims.contract.numbers import precision
from attention_claims.harness.running.encoding import decode, encode

MAX_LINE_BYTES = 64 * 2**20

GUARD_DIGITS = 5
"""Written beyond the working precision, so that the trip through text costs none of it."""

Message = dict[str, Any]

_FLOATS, _PRECISE, _PICKLED = range(3)
_read_floats = msgpack.Decoder(tuple[tuple[int, ...], bytearray]).decode


class Closed(Exception):
    """The other process has closed its end."""


class ProtocolError(Exception):
    """A message that the harness cannot use. The text says why."""


class Wire(Protocol):
    def write(self, stream: IO[bytes], message: Message, digits: int | None) -> None: ...

    def read(self, stream: IO[bytes], digits: int | None) -> Message:
        """The next message. Raises `Closed` if there is none."""


def _pickled(value: Any) -> msgpack.Ext:
    return msgpack.Ext(_PICKLED, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))


def _packed(value: Any) -> msgpack.Ext:
    """What MessagePack has no type for. Queries and answers go faster as plain data."""
    if type(value) is np.ndarray and value.dtype == np.float64:
        return msgpack.Ext(_FLOATS, msgpack.encode((value.shape, value.ravel().data)))
    if type(value) is np.ndarray and value.dtype == object:  # a checked one holds only mpf
        numbers = [(*map(int, number._mpf_),) for number in value.flat]
        return msgpack.Ext(_PRECISE, pickle.dumps((value.shape, numbers)))
    return _pickled(value)


def _unpacked(code: int, data: memoryview) -> Any:
    if code == _FLOATS:
        shape, floats = _read_floats(data)
        return np.ndarray(shape, np.float64, floats)
    if code == _PRECISE:
        shape, numbers = pickle.loads(data)
        precise = (mpmath.mp.make_mpf((s, mpmath.libmp.MPZ(m), e, b)) for s, m, e, b in numbers)
        return np.fromiter(precise, object).reshape(shape)
    return pickle.loads(data)


class BinaryWire:
    """For our own worker: MessagePack, after its length. What that would alter is pickled."""

    def __init__(self) -> None:
        self._encode = msgpack.Encoder(enc_hook=_packed, decimal_format=_pickled).encode
        self._decode = msgpack.Decoder(ext_hook=_unpacked).decode

    def write(self, stream: IO[bytes], message: Message, digits: int | None) -> None:
        if "arguments" in message:  # a claim may pass anything, and a tuple must stay one
            message = message | {"arguments": _pickled(message["arguments"])}
        try:
            data = self._encode(message)
        except (OverflowError, UnicodeEncodeError):  # a huge integer, or a lone surrogate
            data = self._encode(_pickled(message))
        stream.writelines((len(data).to_bytes(8), data))
        stream.flush()

    def read(self, stream: IO[bytes], digits: int | None) -> Message:
        size = int.from_bytes(stream.read(8))
        if not size or len(data := stream.read(size)) < size:
            raise Closed
        message: Message = self._decode(data)
        return message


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
                raise Closed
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
