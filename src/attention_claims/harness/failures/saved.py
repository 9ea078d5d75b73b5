"""A failing instance as a JSON file, and back."""

import ast
import copy
import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from attention_claims.contract import Oracle, Real
from attention_claims.contract.functions import FUNCTIONS, Function
from attention_claims.contract.numbers import precision, real_array, real_number
from attention_claims.harness.catalogue import load_catalogue
from attention_claims.harness.checking.kinds import Bounds, errors, kind_of, parse
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.outcomes import Outcome
from attention_claims.harness.running.encoding import decode, encode
from attention_claims.harness.running.loading import call
from attention_claims.harness.running.worker import portable
from attention_claims.harness.truth.models import Attention, Model, Transformer
from attention_claims.harness.truth.noise import Channel, Noise
from attention_claims.harness.truth.record import Record
from attention_claims.results.files import (
    FORMAT,
    ResultsError,
    json_text,
    read_json,
    write_atomically,
)

OURS: dict[str, type] = {kind.__name__: kind for kind in (Attention, Transformer, Noise)}


class SavedInstance:
    """One call that failed in an audit, ready to be made again in your own process.

    Attributes:
        function: The contract function's name.
        arguments: What it is given, apart from the oracle and `rng`.
        truth: The hidden heads as a list, any other model's parameters as a tuple, or a direct
            function's result.
        required: The most that each of `errors` may be, if the failure was one of accuracy.
    """

    def __init__(self, instance: Instance, required: Bounds) -> None:
        self._instance, model = instance, instance.model
        self.function, self.arguments = instance.function, dict(instance.arguments)
        self.required = dict(required)
        self.truth = instance.expected
        if model is not None:
            self.truth = tuple(model.parameters().values())
        if isinstance(model, Attention) and instance.row.returns != "parameters":
            self.truth = model.heads

    def oracle(self) -> Oracle:
        """A fresh oracle, with the audit's precision, noise and limits."""
        return self._instance.oracle()

    def call(self, fn: Callable[..., Any]) -> Any:
        """Call `fn` as the audit did, with the same `rng`, and return its result."""
        own = self._instance
        oracle = self.oracle() if own.row.is_learner else None
        return call(fn, copy.deepcopy(own.arguments), oracle, own.digits, own.seed)

    def errors(self, result: Any) -> dict[str, Real]:
        """How far a result is from the truth. Raises `ValueError` if it is malformed."""
        try:
            return errors(self._instance, parse(self._instance, portable(result)))
        except Outcome as failure:
            raise ValueError(failure.reason) from None


class _Declared(msgspec.Struct, omit_defaults=True):
    """A claim's own `Function`, with its limits worked out, so that it opens without the claim."""

    name: str
    arguments: tuple[str, ...]
    returns: str
    queries: int = 0
    longest: float = math.inf
    token_norm: float = math.inf
    labels: bool = False
    canonical: bool = False
    adaptive: bool = False

    def row(self, is_learner: bool) -> Function:
        own = msgspec.structs.asdict(self)
        own["queries"] = (lambda arguments: self.queries) if is_learner else None
        own["longest"] = lambda arguments: self.longest
        row = Function(**own)
        kind_of(row)  # raises for an unknown kind
        return row


class _File(msgspec.Struct, kw_only=True):
    """Format 1. Releases 0.1 and 0.2 wrote neither the two types nor `sample`.

    Attributes:
        model_type: One of `OURS`, or a class of the user's as "module.Name". So is `noise_type`.
        sample: Answers to fixed queries, if the oracle runs a class of the user's.
    """

    format: int = FORMAT
    function: str
    declared: _Declared | None = None
    label: str
    arguments: dict[str, Any]
    model_type: str | None = None
    model: dict[str, Any] | None
    expected: Any
    digits: int | None
    noise_type: str = "Noise"
    noise: dict[str, Any] | None
    seed: int
    float32: bool = False
    sample: list[float] | None = None
    required: dict[str, Any]


def save_instance(
    path: Path, instance: Instance, required: Bounds, claims_dir: Path | None = None
) -> str:
    """Returns the Python that loads the file. `claims_dir` is the folder of the instance's claim.

    Raises `ValueError`, and writes nothing, if the file would not replay this very oracle.
    """
    own = {_name(kind): kind for kind in map(type, filter(None, (instance.model, instance.noise)))}
    foreign = " and ".join(name for name in own if name not in OURS)
    try:
        file = _file(instance, required, _sample(instance) if foreign else None)
        text = json_text(msgspec.to_builtins(file))
        if "<locals>" in foreign:
            raise ValueError("a class that is defined inside a function cannot be found again")
        replayed = _instance(msgspec.json.decode(text, type=_File), lambda _, name: own[name])
        if foreign and _sample(replayed) != file.sample:
            raise ValueError("its answers depend on more than its fields and `rng`")
    except Exception as error:  # the user's classes may raise anything
        raise ValueError(f"{foreign or 'this instance'} cannot be replayed: {error}") from None
    write_atomically(path, text)
    folder = f", claims_dir={str(claims_dir)!r}" if foreign and claims_dir else ""
    return f"attention_claims.load_instance({str(path)!r}{folder})"


def load_instance(
    path: str | os.PathLike[str], claims_dir: str | os.PathLike[str] | None = None
) -> SavedInstance:
    """Read a file that `--claims-save` wrote. It is plain JSON, and loading it runs no code.

    If its model or its oracle is a claim's own, name that claim's folder, which is then imported.
    """
    if claims_dir is not None:
        load_catalogue(folders=[Path(claims_dir)])
    try:
        file = msgspec.convert(read_json(Path(path)), _File)
        instance = _instance(file, _imported)
        required = {name: _value(name, bound) for name, bound in file.required.items()}
    except ResultsError as error:
        raise ResultsError(str(error) if str(path) in str(error) else f"{path} {error}") from None
    except (KeyError, SyntaxError, TypeError, ValueError) as error:
        raise ResultsError(f"{path} is not a saved instance: {error!r}") from None
    # Another machine may round the answers otherwise.
    if file.sample and not np.allclose(_sample(instance), file.sample, rtol=1e-9, atol=0):
        raise ResultsError(f"{path} was saved with a model or an oracle that has changed since")
    return SavedInstance(instance, required)


def _file(instance: Instance, required: Bounds, sample: list[float] | None) -> _File:
    row, limits, declared = instance.row, instance.limits, None
    if row.name not in FUNCTIONS:
        own = {name: getattr(row, name) for name in _Declared.__struct_fields__}
        own["queries"], own["longest"] = int(limits.queries), limits.length
        declared = _Declared(**own)
    return _File(
        function=row.name,
        declared=declared,
        label=instance.label,
        arguments=_written(instance.arguments, is_ours=not declared),
        model_type=_name(type(instance.model)) if instance.model else None,
        model=_fields(instance.model),
        expected=encode(instance.expected),
        digits=instance.digits,
        noise_type=_name(type(instance.noise)) if instance.noise else "Noise",
        noise=_fields(instance.noise),
        seed=instance.seed,
        float32=instance.float32,
        sample=sample,
        required=encode(required),
    )


def _fields(record: Record | None) -> dict[str, Any] | None:
    return None if record is None else _written(record.parts(), type(record) in OURS.values())


def _written(values: Mapping[str, Any], is_ours: bool) -> dict[str, Any]:
    """Ours are all read back as real numbers. Any other type of a user's is marked, and kept."""

    def marked(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biu":
            return {"whole numbers": value.tolist()}
        if isinstance(value, str | tuple | list | dict):
            with suppress(SyntaxError, ValueError):  # it holds arrays
                return {"literal": repr(ast.literal_eval(repr(value)))}
        return encode(value)

    return {name: (encode if is_ours else marked)(value) for name, value in values.items()}


def _instance(file: _File, find: Callable[[type, str], type]) -> Instance:
    def built(base: type, name: str, parts: dict[str, Any] | None) -> Any:
        if parts is None:
            return None
        return (OURS.get(name) or find(base, name))(**{k: _value(k, v) for k, v in parts.items()})

    row = file.declared.row(bool(file.model)) if file.declared else FUNCTIONS[file.function]
    names = file.arguments if row.is_learner else row.arguments  # these go by position
    return Instance(
        row=row,
        label=file.label,
        arguments={name: _value(name, file.arguments[name]) for name in names},
        model=built(Model, file.model_type or _released_type(file.model), file.model),
        expected=_value("expected", file.expected),
        digits=file.digits,
        noise=built(Channel, file.noise_type, file.noise),
        seed=file.seed,
        float32=file.float32,
    )


def _released_type(model: dict[str, Any] | None) -> str:
    """The releases had just these two models, and did not name them."""
    return "Transformer" if set(model or ()) == {"W", "A", "w"} else "Attention"


def _name(kind: type) -> str:
    if kind in OURS.values():
        return kind.__name__
    return f"{kind.__module__.rpartition('.')[2]}.{kind.__qualname__}"


def _imported(base: type, name: str) -> type:
    """The latest class of this name that the user's own code has defined. Nothing is imported."""
    if found := [kind for kind in _subclasses(base) if _name(kind) == name]:
        return found[-1]
    raise ResultsError(f"needs the class {name}: give load_instance its folder, as claims_dir=")


def _subclasses(base: type) -> Iterator[type]:
    kinds: list[type] = base.__subclasses__()
    for kind in kinds:
        yield from (kind, *_subclasses(kind))


def _sample(instance: Instance) -> list[float]:
    assert instance.model
    d, answers = instance.model.d, instance.answers()
    with precision(instance.digits):
        lengths = (int(min(N, instance.limits.length)) for N in (1, 2, 2, 3))
        batches = (np.sin(np.arange(3 * N * d) + 1).reshape(3, N, d) / d for N in lengths)
        return [float(y) for X in batches for y in np.ravel(answers(X))]


def _value(name: str, value: Any) -> Any:
    if value is None or isinstance(value, int):
        return value
    match value:
        case {"literal": str(text)}:
            return ast.literal_eval(text)  # which runs no code
        case {"whole numbers": numbers}:
            return np.array(numbers)
    if name == "heads" and isinstance(value, list):
        return [(_value("W", W), _value("v", v)) for W, v in value]
    if name == "bases":
        return [_value("a basis", P) for P in value]
    if isinstance(value, str):  # a number at high precision, or else a word
        with suppress(ValueError):
            return real_number(decode(value), name)
        return value
    return (real_array if isinstance(value, list) else real_number)(decode(value), name)
