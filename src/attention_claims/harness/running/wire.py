"""How messages travel between the harness and an implementation's process."""

import pickle
from typing import IO, Any, Protocol

Message = dict[str, Any]


class ProtocolError(Exception):
    """A message that the harness cannot use. The text says why."""


class Wire(Protocol):
    def write(self, stream: IO[bytes], message: Message, digits: int | None) -> None: ...

    def read(self, stream: IO[bytes], digits: int | None) -> Message:
        """The next message. Raises `EOFError` if there is none."""


class PickleWire:
    """For our own worker, where arrays need not pass through text."""

    def write(self, stream: IO[bytes], message: Message, digits: int | None) -> None:
        stream.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
        stream.flush()

    def read(self, stream: IO[bytes], digits: int | None) -> Message:
        try:
            return dict(pickle.load(stream))
        except pickle.UnpicklingError as error:  # the worker died in mid-message
            raise EOFError from error
