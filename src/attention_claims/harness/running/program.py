"""The implementation under test, as a process that takes calls and asks queries."""

import os
import re
import shlex
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from attention_claims.contract.errors import REFUSALS
from attention_claims.contract.numbers import real_number
from attention_claims.harness.instances.instance import Instance, Transcript
from attention_claims.harness.instances.limits import LimitedOracle, LimitExceeded
from attention_claims.harness.outcomes import Errored, Violated
from attention_claims.harness.running.child import Child
from attention_claims.harness.running.loading import (
    REFERENCE,
    TEXTBOOK,
    LoadError,
    did_you_mean,
    nearest,
)
from attention_claims.harness.running.wire import (
    BinaryWire,
    Closed,
    JsonWire,
    Message,
    ProtocolError,
    Wire,
)

PROTOCOL = 1
FLOOD_BYTES = 2**20

START_SECONDS = 30
"""The least time allowed for starting: imports can be slow even where calls are fast."""


class Refused(Violated):
    """The implementation declined to answer. Inside a theorem's hypotheses, that breaks it."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(f"refused inside the theorem's hypotheses: {name}: {message}")
        self.name, self.event = name, f"refused with {name}: {message}"


class Raised(Errored):
    """The implementation raised an exception, and its process lives on."""


class TimedOut(Errored):
    """The implementation was stopped at the time limit."""


class Program:
    """Starts the implementation, and starts it again after a crash or a time-out.

    `wanted` are the names of all the functions that some claim judges.

    Attributes:
        chores: Small jobs of the harness, which it may do while it waits for a reply.
        oracle: That of the latest call, if it had one.
    """

    def __init__(
        self, name: str, command: Sequence[str], wire: Wire, wanted: list[str], timeout: float
    ) -> None:
        self.name, self.timeout, self._wanted = name, timeout, wanted
        self.is_reference = False
        self.remarks: set[str] = set()
        self.chores: deque[Callable[[], None]] = deque()
        self.oracle: LimitedOracle | None = None
        self._command, self._wire, self._folder = command, wire, str(Path.cwd())
        self._child: Child | None = None
        self._last_child: Child | None = None
        try:
            self._introduce(self._start())
        except Errored as error:
            self.stop()
            raise LoadError(f"{error.reason}\n{error.detail}{self.output()}".rstrip()) from None

    @classmethod
    def for_python(cls, spec: str, wanted: list[str], timeout: float) -> Self:
        worker = [sys.executable, "-u", "-P", "-m", "attention_claims.harness.running.worker"]
        program = cls(spec, [*worker, spec, *wanted], BinaryWire(), wanted, timeout)
        if spec in (REFERENCE, TEXTBOOK):
            program.is_reference, program.borrowed, program.near_misses = spec == REFERENCE, [], []
        return program

    @classmethod
    def for_command(cls, command: str, wanted: list[str], timeout: float) -> Self:
        """`command` is split as a shell would split it, but no shell runs it."""
        try:
            words = [command] if os.access(command, os.X_OK) else split_command(command)
        except ValueError as error:
            raise LoadError(f"cannot read the command {command!r}: {error}") from None
        if not words:
            raise LoadError("the command is empty")
        return cls(command, words, JsonWire(), wanted, timeout)

    def call(self, instance: Instance, transcript: Transcript | None) -> Any:
        """The raw result of one call. Anything else is raised as an `Outcome`."""
        self.oracle, digits = None, instance.digits
        if self._child is None:
            self._start()
        request: Message = {"type": "call", "function": instance.function}
        request |= {"arguments": dict(instance.arguments), "digits": digits}
        if instance.row.is_learner:
            tolerance = real_number(instance.tolerance, "tolerance")
            request |= {"tolerance": tolerance, "seed": instance.seed}
        with self._conversation(self.timeout):
            self._send(request, digits)
            if instance.row.is_learner:  # only now, so that the learner starts meanwhile
                self.oracle = instance.oracle(transcript)
            while (reply := self._receive(digits))["type"] == "query" and self.oracle:
                self._send(_answer(self.oracle, reply), digits)
            if reply["type"] == "refusal" and reply.get("name") not in REFUSALS:
                raise ProtocolError(f"a refusal's name must be one of {', '.join(REFUSALS)}")
            if reply["type"] not in ("result", "refusal", "error"):
                raise ProtocolError(f"a message of type {reply['type']!r} was not expected here")
        self._take_remarks(instance.function, reply)
        if reply["type"] == "refusal":
            raise Refused(reply["name"], str(reply.get("message", "")))
        if reply["type"] == "error":
            raise Raised(str(reply.get("message", "it failed")), str(reply.get("traceback", "")))
        return reply.get("value")

    def output(self) -> str:
        """The end of what the implementation printed during the last call."""
        return self._last_child.output() if self._last_child else ""

    def stop(self) -> None:
        if self._child:
            self._child.stop()
            self._child = None

    def _take_remarks(self, function: str, reply: Message) -> None:
        """Note unruly behaviour that did no harm, because the call had a process to itself."""
        assert self._child
        remarks = list(reply.get("remarks", ())) if isinstance(self._wire, BinaryWire) else []
        if self._child.printed > FLOOD_BYTES:
            remarks.append("flooded its output, of which only the end is kept")
        self.remarks.update(f"{function} {remark}" for remark in remarks)

    def _start(self) -> Message:
        # Two processes take turns, and idle BLAS threads of one would spin on the other's core.
        environment = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", **os.environ}
        try:
            self._child = self._last_child = Child(self._command, self._folder, environment)
        except OSError as error:
            raise Errored(f"{self._command[0]} did not start: {error.strerror}") from None
        with self._conversation(max(self.timeout, START_SECONDS)):
            self._send({"type": "hello", "protocol": PROTOCOL}, None)
            hello = self._receive(None)
            if hello["type"] == "error":
                raise Errored(str(hello.get("message")), str(hello.get("traceback", "")))
            if hello["type"] != "hello" or hello.get("protocol") != PROTOCOL:
                raise ProtocolError(f'the first message must be a "hello" of protocol {PROTOCOL}')
        return hello

    def _introduce(self, hello: Message) -> None:
        offered, precise = _names(hello, "functions"), _names(hello, "arbitrary_precision")
        narrow, others = _names(hello, "float32"), _names(hello, "other_names")
        self.path = str(hello.get("path", self._command[0]))
        self.functions = [name for name in self._wanted if name in offered]
        self.arbitrary_precision, self.float32 = frozenset(precise), frozenset(narrow)
        self.borrowed = _names(hello, "borrowed")
        # After `from attention_claims.reference import *`, no name is missing.
        missing = [name for name in self._wanted if name not in offered or name in self.borrowed]
        strays = [name for name in offered + others if name not in self._wanted]
        near = {name: meant for name in strays if (meant := nearest(name, missing))}
        self.misspelt = list(near.values())
        self.near_misses = [
            f"{k} is not in the contract (did you mean {v}?)" for k, v in near.items()
        ]
        if not self.functions:
            problem = f"{self.name} has none of the contract's functions: {', '.join(self._wanted)}"
            raise Errored("\n".join([problem, *self.near_misses]))
        for ability, names in {"arbitrary precision": precise, "float32": narrow}.items():
            for name in sorted(set(names) - {*self._wanted}):
                hint = did_you_mean(name, self._wanted)
                raise Errored(f"{name} declares {ability}, but is unknown{hint}")

    def _send(self, message: Message, digits: int | None) -> None:
        assert self._child
        with suppress(OSError):  # what it wrote before it left may say why
            self._wire.write(self._child.stdin, message, digits)

    def _receive(self, digits: int | None) -> Message:
        assert self._child
        self._child.poller.wait(self.chores)
        return self._wire.read(self._child.stdout, digits)

    @contextmanager
    def _conversation(self, seconds: float) -> Iterator[None]:
        """Whatever cuts a conversation short leaves the process in no known state, so end it."""
        child = self._child
        assert child
        try:
            child.set_deadline(seconds)
            yield
            child.lift_deadline()
            if child.timed_out:
                raise Closed
        except (Closed, ProtocolError) as error:
            child.lift_deadline()
            reason = str(error) if isinstance(error, ProtocolError) else child.ending()
            self.stop()
            if child.timed_out:
                raise TimedOut(f"no result within the time limit of {seconds:g} s") from None
            raise Errored(reason) from None
        except BaseException:
            self.stop()
            raise


def split_command(command: str) -> list[str]:
    """A backslash before a letter or a digit is part of a Windows path, and escapes nothing."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32" or re.search(r"\\\w", command):
        words.escape = ""
    return list(words)


def _answer(oracle: LimitedOracle, query: Message) -> Message:
    try:
        return {"type": "answer", "y": oracle(query.get("X"))}
    except LimitExceeded as breach:
        raise Violated(str(breach)) from None  # ends the call, so no learner can swallow it
    except ValueError as error:
        return {"type": "rejected", "message": str(error)}


def _names(hello: Message, key: str) -> list[str]:
    names = hello.get(key, [])
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise Errored(f'"{key}" in the hello message must be a list of names')
    return names
