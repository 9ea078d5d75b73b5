"""The sweeps of the learners that a user's claims declare, on instances from their checks."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import SimpleNamespace

from attention_claims.contract.functions import FUNCTIONS
from attention_claims.harness.catalogue import Entry
from attention_claims.harness.claim import Check, checks_of
from attention_claims.harness.running.loading import Loaded
from attention_claims.results.records import Settings

GROWTH, HALVINGS = 16, 3
"""A sweep's largest size is at most 16 times the default. Its others are ½, ¼ and ⅛ of that."""


@dataclass(frozen=True)
class OwnSweep:
    """A check of a claim's own learner, at several values of one whole-number setting."""

    entry: Entry
    check: Check
    test: Callable[..., None]
    function: str
    parameter: str
    baseline = None

    @property
    def name(self) -> str:
        return f"{self.function}-{self.parameter}"

    @property
    def sizes(self) -> list[int]:
        claim = self.entry.claim
        setting = claim.settings[self.parameter]
        top = int(min(GROWTH * max(setting.default, 1), setting.high))
        sizes = sorted({top >> k for k in range(HALVINGS + 1)})
        allowed = (size for size in sizes if size >= max(setting.low, 1))
        return [n for n in allowed if not claim.validate(SimpleNamespace(**self.settings(n)))]

    def settings(self, size: int) -> Settings:
        defaults = {name: setting.default for name, setting in self.entry.claim.settings.items()}
        return defaults | {self.parameter: size}

    def applies_to(self, loaded: Loaded) -> bool:
        return self.function in loaded.functions.keys() - loaded.float32


def own_sweeps(entries: Iterable[Entry]) -> list[OwnSweep]:
    """Each function's are from the first check that judges it at the settings."""
    first: dict[tuple[str, str], OwnSweep] = {}
    for sweep in (sweep for entry in entries if entry.folder for sweep in _candidates(entry)):
        first.setdefault((sweep.function, sweep.parameter), sweep)
    return list(first.values())


def _candidates(entry: Entry) -> Iterator[OwnSweep]:
    sizes = [name for name, own in entry.claim.settings.items() if isinstance(own.default, int)]
    for test in filter(inspect.isfunction, vars(entry.module).values()):
        for check in checks_of(test):
            has_cases = hasattr(test, "pytestmark") and not check.theorem
            is_fit = check.uses_settings and not (
                check.precise or check.reference_only or has_cases
            )
            if is_fit and check.function and check.function not in FUNCTIONS:
                yield from (OwnSweep(entry, check, test, check.function, name) for name in sizes)
