"""The named parameters of a model that a claim brings itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from attention_claims.contract import Array, Real
from attention_claims.harness.checking.distance import RELATIVE, norm, relative_error
from attention_claims.harness.checking.kinds.base import Kind, array_of, parts
from attention_claims.harness.checking.kinds.mistakes import in_array
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Model

Found = dict[str, Array]


class Parameters(Kind):
    """Each parameter p has an "error in p". The relative error is that of the worst one."""

    name, shape = "parameters", "the model's parameters, in order or by name"

    def parse(self, instance: Instance, raw: Any) -> Found:
        true = _true(instance)
        found = parts(raw, f"the parameters ({', '.join(true)})", true)
        return {
            name: array_of(instance, part, name, true[name].shape)
            for name, part in zip(true, found, strict=True)
        }

    def errors(self, instance: Instance, result: Found) -> dict[str, Real]:
        true = _true(instance)
        each = {f"error in {name}": norm(result[name] - true[name]) for name in true}
        return {RELATIVE: max(relative_error(result[name], true[name]) for name in true), **each}

    def model(self, instance: Instance, result: Found) -> Model:
        assert instance.model
        return instance.model.with_parameters(result)

    def mistakes(self, instance: Instance, result: Found, tolerance: float) -> Iterator[str]:
        wrong = []
        for name, true in _true(instance).items():
            if relative_error(result[name], true) >= tolerance:
                wrong.append(name)
                found, true = (np.asarray(part, dtype=float)[None] for part in (result[name], true))
                yield from in_array(name, found, true, tolerance)
        if 0 < len(wrong) < len(result):
            yield f"the mistake is in {' and '.join(wrong)}; the other parameters are right"


def _true(instance: Instance) -> Found:
    assert instance.model
    return {name: np.asarray(part) for name, part in instance.model.parameters().items()}
