"""Finding the claims. A claim is any `test_*.py` module of the claims package."""

import pkgutil
from dataclasses import dataclass
from importlib import import_module

from attention_claims.harness.claim import Check, Claim, check_of

INSTALLED = "attention_claims.claims"


@dataclass(frozen=True)
class Entry:
    """A claim with its checks, in the order of its file."""

    claim: Claim
    checks: tuple[Check, ...]
    path: str
    """Its file, relative to the claims folder."""

    @property
    def functions(self) -> list[str]:
        """The contract functions that it judges in an audit."""
        judged = (c.function for c in self.checks if c.function and not c.reference_only)
        return list(dict.fromkeys(judged))


def load_catalogue(package: str = INSTALLED) -> dict[str, Entry]:
    """Every claim by id, in listing order."""
    entries: dict[str, Entry] = {}
    for found in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        if found.name.rpartition(".")[2].startswith("test_"):
            entry = _entry(found.name, package)
            if entries.setdefault(entry.claim.id, entry) is not entry:
                raise ValueError(f"two modules declare the claim {entry.claim.id}")
    return dict(sorted(entries.items(), key=lambda item: (item[1].claim.position, item[0])))


def _entry(name: str, package: str) -> Entry:
    contents = vars(import_module(name))
    claim = contents.get("CLAIM")
    if not isinstance(claim, Claim):
        raise ValueError(f"{name} must declare CLAIM = Claim(...)")
    tests = {key: check_of(value) for key, value in contents.items() if key.startswith("test")}
    if unmarked := [key for key, found in tests.items() if found is None]:
        raise ValueError(f"{name}: {', '.join(unmarked)} must be marked with @check")
    checks = tuple(found for found in tests.values() if found)
    if not checks:
        raise ValueError(f"{name} has no checks")
    if unshown := set(claim.findings) - {found.name for found in checks}:
        raise ValueError(f"{name} has findings that no check shows: {', '.join(sorted(unshown))}")
    return Entry(claim, checks, name.removeprefix(f"{package}.").replace(".", "/") + ".py")
