"""Claims written for release 0.1 import these modules by the names that they had then."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_NOW = {
    f"attention_claims.harness.{then}": f"attention_claims.{now}"
    for then, now in {
        "cases": "harness.instances.cases",
        "definition": "harness.truth.definition",
        "direct": "harness.instances.direct",
        "distance": "authoring",
        "draw": "harness.instances.draw",
        "functions": "contract.functions",
        "models": "harness.truth.models",
        "noise": "harness.truth.noise",
        "rates": "harness.checking.rates",
        "sensing": "harness.checking.sensing",
        "strategies": "harness.instances.strategies",
        "symbolic": "harness.checking.symbolic",
    }.items()
}


class _Importer:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _NOW else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_NOW[module.__name__])


def install() -> None:
    sys.meta_path.append(_Importer())
