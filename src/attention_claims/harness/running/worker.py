"""The process in which a Python implementation runs. The true weights never enter it."""

import faulthandler
import multiprocessing
import os
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import mpmath
import numpy as np

from attention_claims.contract import Array, Oracle
from attention_claims.contract.errors import REFUSALS
from attention_claims.contract.numbers import MAX_NUMBERS, precision
from attention_claims.harness.running.loading import Loaded, LoadError, call, load, next_seed
from attention_claims.harness.running.polling import Poller
from attention_claims.harness.running.wire import BinaryWire, Closed, Message


class Pipe:
    """The link to the harness. It takes over stdin and stdout, so that `print` cannot break it."""

    def __init__(self) -> None:
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        self._wire, self._poller = BinaryWire(), Poller(self._in)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        # Held from a query to its answer, so that neither threads nor forked processes can cross.
        can_fork = hasattr(os, "fork")
        self.turn: Any = (
            multiprocessing.get_context("fork").Lock() if can_fork else threading.Lock()
        )

    def send(self, **message: Any) -> None:
        self._wire.write(self._out, message, None)

    def receive(self) -> Message:
        self._poller.wait()
        try:
            return self._wire.read(self._in, None)
        except Closed:
            os._exit(0)


class RemoteOracle(Oracle):
    """Passes queries to the harness, which counts them and holds the model."""

    _takes_float64 = True

    def __init__(self, pipe: Pipe, request: Message) -> None:
        def ask(batch: Array) -> Any:
            with pipe.turn:
                if self._has_ended:
                    raise RuntimeError("the call that this oracle belongs to has returned")
                pipe.send(type="query", X=batch)
                reply = pipe.receive()
            if reply["type"] == "rejected":
                raise ValueError(reply["message"])
            return reply["y"]

        d, digits, tolerance = request["arguments"]["d"], request["digits"], request["tolerance"]
        super().__init__(ask, d, digits=digits, tolerance=tolerance, vector_answers=True)
        self._pipe, self._has_ended = pipe, False

    def _checked_query(self, X: Any) -> Array:
        """A plain batch needs no converting, and the harness's oracle checks it."""
        is_batch = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 3
        return X if is_batch and X.size <= MAX_NUMBERS else super()._checked_query(X)

    def _checked_answers(self, raw: Array, count: int) -> Array:
        return raw  # the harness's oracle has checked them

    def end(self) -> None:
        """A thread that outlives the call must not speak into the next one."""
        with self._pipe.turn:
            self._has_ended = True


def portable(value: Any, depth: int = 0) -> Any:
    """A result as plain numbers, lists and dicts, so that the harness needs none of its classes."""
    if value is None or type(value) in (int, float, complex, bool, Fraction, Decimal):
        return value
    if type(value) is np.ndarray and value.dtype.kind == "f":
        return value
    if isinstance(value, list | tuple) and depth < 8:
        return [portable(item, depth + 1) for item in value]
    if isinstance(value, mpmath.matrix):
        return list(value) if value.cols == 1 else value.tolist()
    if hasattr(value, "_mpf_"):
        return mpmath.mp.make_mpf(tuple(map(int, value._mpf_)))
    if hasattr(value, "detach"):  # a torch tensor
        value = value.detach().cpu().double()
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype.kind in "biufc":
            return array
        if depth < 8:
            return portable(array.tolist(), depth + 1)
    if is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping) and depth < 8:
        return {str(name): portable(item, depth + 1) for name, item in value.items()}
    return f"<{type(value).__name__}>"


def describe(error: BaseException) -> Message:
    """An exception and its traceback, without the harness's frames."""
    report = traceback.TracebackException.from_exception(error)
    harness = str(Path(__file__).parents[1])
    frames = [f for f in report.stack if not f.filename.startswith((harness, "<frozen"))]
    report.stack = traceback.StackSummary.from_list(frames)
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, SystemExit):
        message = f"it called sys.exit({error.code!r})"
    return {"message": message, "traceback": "".join(report.format())}


def answer(loaded: Loaded, pipe: Pipe, request: Message, usual: tuple[Any, ...]) -> Message:
    name, arguments = request["function"], request["arguments"]
    oracle = RemoteOracle(pipe, request) if "tolerance" in request else None
    remarks: list[str] = []
    try:
        # The precision is set here, around the watch, so that the watch sees what the call does.
        with precision(request["digits"]), watching(arguments, usual, remarks):
            result = call(loaded.functions[name], arguments, oracle, None, request["seed"])
            return {"type": "result", "value": portable(result), "remarks": remarks}
    except BaseException as error:
        if names := [kind.__name__ for kind in type(error).__mro__ if kind.__name__ in REFUSALS]:
            return {"type": "refusal", "name": names[0], "message": str(error)}
        return {"type": "error", **describe(error)}
    finally:
        if oracle is not None:
            oracle.end()


def fingerprint(values: Iterable[Any]) -> list[Any]:
    return [
        fingerprint(value) if isinstance(value, list | tuple) else np.asarray(value).tobytes()
        for value in values
        if not isinstance(value, int | float)
    ]


def numpy_settings() -> tuple[Any, ...]:
    return np.geterr(), np.geterrcall(), np.getbufsize(), np.get_printoptions()


@contextmanager
def watching(arguments: Message, usual: tuple[Any, ...], remarks: list[str]) -> Iterator[None]:
    """Note what a call changes outside itself, and undo it. `usual` are NumPy's settings."""
    arrays, bits = fingerprint(arguments.values()), mpmath.mp.prec
    try:
        yield
        if fingerprint(arguments.values()) != arrays:
            remarks.append("changed the arrays that it was given")
    finally:
        if mpmath.mp.prec != bits:
            remarks.append("changed mpmath's precision")
            mpmath.mp.prec = bits
        if numpy_settings() != usual:
            remarks.append("changed NumPy's global state")
            errors, handler, size, printing = usual
            np.seterr(**errors)
            np.seterrcall(handler)
            np.setbufsize(size)
            np.set_printoptions(**printing)


def main(spec: str, *names: str) -> None:
    pipe = Pipe()
    faulthandler.enable()
    pipe.receive()
    try:
        loaded = load(spec, names)
    except LoadError as error:
        return pipe.send(type="error", message=str(error))
    except BaseException as error:
        failure = describe(error)
        failure["message"] = f"importing {spec} failed: {failure['message']}"
        return pipe.send(type="error", **failure)
    pipe.send(
        type="hello",
        protocol=1,
        functions=list(loaded.functions),
        arbitrary_precision=sorted(loaded.arbitrary_precision),
        float32=sorted(loaded.float32),
        borrowed=loaded.borrowed,
        other_names=list(loaded.other_names),
        path=loaded.path,
    )
    usual, seed = numpy_settings(), 0
    while True:
        # Seeding takes a fifth as long as a small learner, so it is done while the harness works.
        expected = next_seed(seed)
        rng = np.random.default_rng(expected)
        request = pipe.receive()
        seed = request.get("seed", 0)
        request["seed"] = rng if seed == expected else seed
        pipe.send(**answer(loaded, pipe, request, usual))


if __name__ == "__main__":
    main(*sys.argv[1:])
