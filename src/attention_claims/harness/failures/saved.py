"""A failing instance as a JSON file, and back."""

import copy
import math
import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from attention_claims.contract import Oracle, Real
from attention_claims.contract.functions import FUNCTIONS, Function
from attention_claims.contract.numbers import real_array, real_number
from attention_claims.harness.checking.kinds import Bounds, errors, kind_of, parse
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.outcomes import Outcome
from attention_claims.harness.running.encoding import decode, encode
from attention_claims.harness.running.loading import call
from attention_claims.harness.running.worker import portable
from attention_claims.harness.truth.models import Attention, Transformer
from attention_claims.harness.truth.noise import SHAPES, Noise
from attention_claims.results.files import (
    FORMAT,
    ResultsError,
    json_text,
    read_json,
    write_atomically,
)


class SavedInstance:
    """One call that failed in an audit, ready to be made again in your own process.

    Attributes:
        function: The contract function's name.
        arguments: What it is given, apart from the oracle and `rng`.
        truth: The hidden heads as a list, a Transformer's (W, A, w), or a direct function's result.
        required: The most that each of `errors` may be, if the failure was one of accuracy.
    """

    def __init__(self, instance: Instance, required: Bounds) -> None:
        self._instance, model = instance, instance.model
        self.function, self.arguments = instance.function, dict(instance.arguments)
        self.required = dict(required)
        self.truth = instance.expected
        if model is not None:
            self.truth = (
                model.heads if isinstance(model, Attention) else (model.W, model.A, model.w)
            )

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


def save_instance(path: Path, instance: Instance, required: Bounds) -> None:
    content = {"format": FORMAT, "function": instance.function, **asdict(instance)}
    row, limits = content.pop("row"), instance.limits
    if instance.function not in FUNCTIONS:  # so that the file opens without its claim's code
        row |= {"queries": limits.queries, "longest": limits.length}
        content["declared"] = {name: value for name, value in row.items() if value != math.inf}
    write_atomically(path, json_text(encode(content | {"required": required})))


def load_instance(path: str | os.PathLike[str]) -> SavedInstance:
    """Read a file that `--claims-save` wrote. It is plain JSON, and loading it runs no code."""
    content = read_json(Path(path))
    try:
        row, model, noise = _row(content), content["model"], content["noise"]
        if row.is_learner:
            kind = Transformer if "A" in model else Attention
            model = kind(**{name: _value(name, part) for name, part in model.items()})
        if noise and noise["shape"] not in SHAPES:
            raise ValueError(f"unknown noise {noise['shape']!r}")
        names = content["arguments"] if row.is_learner else row.arguments  # these go by position
        instance = Instance(
            row=row,
            label=content["label"],
            arguments={name: _value(name, content["arguments"][name]) for name in names},
            model=model,
            expected=_value("expected", content["expected"]),
            digits=content["digits"],
            noise=noise
            and Noise(
                noise["shape"], _value("tolerance", noise["tolerance"]), noise.get("excess", 1)
            ),
            seed=content["seed"],
            float32=content.get("float32", False),
        )
        return SavedInstance(instance, {k: _value(k, v) for k, v in content["required"].items()})
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ResultsError(f"{path} is not a saved instance: {error!r}") from None


def _row(content: dict[str, Any]) -> Function:
    if "declared" not in content:
        return FUNCTIONS[content["function"]]
    declared = dict(content["declared"])
    for limit in {"queries", "longest"} & set(declared):
        declared[limit] = lambda arguments, value=declared[limit]: value
    if not content["model"]:
        declared["queries"] = None
    row = Function(**declared)
    kind_of(row)  # raises for an unknown kind
    return row


def _value(name: str, value: Any) -> Any:
    if value is None or isinstance(value, int):
        return value
    if name == "heads":
        return [(_value("W", W), _value("v", v)) for W, v in value]
    if name == "bases":
        return [_value("a basis", P) for P in value]
    return (real_array if isinstance(value, list) else real_number)(decode(value), name)
