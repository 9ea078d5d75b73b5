"""Implementations that are each wrong in one plausible way.

Judge one with, for example: pytest claims --claims-impl tests.faults.single_head:transposed
"""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from types import SimpleNamespace

FAULTS = {}


@dataclass(frozen=True)
class Fault:
    spec: str
    function: str
    claim: str
    mistake: str


def fault(function, claim, precise=False):
    """Turn a wrong `function` into an implementation that `claim` must catch."""

    def register(code):
        assert code.__name__ not in FAULTS
        FAULTS[code.__name__] = Fault(
            f"{code.__module__}:{code.__name__}", function, claim, code.__doc__
        )
        return SimpleNamespace(**{function: code}, ARBITRARY_PRECISION=precise)

    return register


def load_all():
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return FAULTS
