"""Finding the claims: every `test_*.py` of the claims package, and of the user's own folders."""

import hashlib
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace

from attention_claims.contract.functions import FUNCTIONS, Function
from attention_claims.harness.claim import Check, Claim, Stated, checks_of
from attention_claims.results.records import Settings

INSTALLED = "attention_claims.claims"


@dataclass(frozen=True)
class Entry:
    """A claim with its checks, in the order of its file."""

    claim: Claim
    checks: tuple[Check, ...]
    module: ModuleType
    path: str
    """Its file, relative to its folder of claims."""
    folder: Path | None
    """That folder, if it is one of the user's."""

    @property
    def file(self) -> Path:
        return Path(str(self.module.__file__))

    @property
    def files(self) -> list[Path]:
        """Its file and its own reference, which no output may replace."""
        own = self.claim.reference
        return [self.file, self.file.parent / own] if own else [self.file]

    @property
    def functions(self) -> list[str]:
        """The functions that it judges in an audit."""
        judged = (c.function for c in self.checks if c.function and not c.reference_only)
        return list(dict.fromkeys(judged))

    @property
    def theorems(self) -> list[Stated]:
        """Those that its bodies state."""
        return list({id(c.theorem): c.theorem for c in self.checks if c.theorem}.values())

    def own_reference(self, function: str | None) -> str | None:
        """The file that is judged for this function when no implementation is named, if any."""
        is_own = self.claim.reference and function and function not in FUNCTIONS
        return str(self.file.parent / str(self.claim.reference)) if is_own else None

    def outside(self, settings: Settings) -> str | None:
        """Why the claim promises nothing at these settings, if it does not."""
        stated = (theorem.outside(self.claim, settings) for theorem in self.theorems)
        return self.claim.outside(SimpleNamespace(**settings)) or next(filter(None, stated), None)


def load_catalogue(package: str = INSTALLED, folders: Iterable[Path] = ()) -> dict[str, Entry]:
    """Every claim by id, in listing order. Raises `ValueError` if one cannot be used."""
    found = list(_entries(package, None))
    for folder in dict.fromkeys(folder.resolve() for folder in folders):
        if not folder.is_dir():
            raise ValueError(f"there is no folder {folder}")
        if not (own := list(_entries(_as_package(folder), folder))):
            raise ValueError(f"{folder} has no claim: a claim is a file named test_*.py")
        found += own
    entries: dict[str, Entry] = {}
    for entry in sorted(found, key=lambda entry: (entry.claim.position, entry.claim.id)):
        if (first := entries.setdefault(entry.claim.id, entry)) is not entry:
            raise ValueError(
                f"duplicate claim id {entry.claim.id}: in {first.file} and {entry.file}"
            )
    return entries


def functions_of(entries: Iterable[Entry]) -> dict[str, Function]:
    """The contract's functions, and those that these claims declare for themselves."""
    rows = dict(FUNCTIONS)
    for entry in entries:
        for row in (check.row for check in entry.checks if check.row):
            if rows.setdefault(row.name, row) != row:
                raise ValueError(f"{entry.file} declares {row.name}, but that name is taken")
    return rows


def _as_package(folder: Path) -> str:
    """Under a name of its own, so that its files may be named like any others."""
    name = f"_claims_{hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]}"
    sys.modules[name] = package = module_from_spec(ModuleSpec(name, None, is_package=True))
    package.__path__ = [str(folder)]
    sys.path.append(str(folder))  # for `import helpers`, beside `from . import helpers`
    return name


def _entries(package: str, folder: Path | None) -> Iterator[Entry]:
    root = Path(import_module(package).__path__[0])
    for file in sorted(root.rglob("test_*.py")):
        path = file.relative_to(root)
        if any(part.startswith(".") or part == "site-packages" for part in path.parts):
            continue
        module = _imported(".".join([package, *path.with_suffix("").parts]), file)
        claim = getattr(module, "CLAIM", None)
        if not isinstance(claim, Claim):
            raise ValueError(f"{file} must declare CLAIM = Claim(...)")
        yield Entry(claim, _checks(module, claim, file), module, path.as_posix(), folder)


def _imported(name: str, file: Path) -> ModuleType:
    try:
        return import_module(name)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f", line {f.lineno}" for f in frames if f.filename == str(file)), "")
        raise ValueError(f"{file}{line}: {type(error).__name__}: {error}") from None


def _checks(module: ModuleType, claim: Claim, file: Path) -> tuple[Check, ...]:
    marked = {name: checks_of(value) for name, value in vars(module).items()}
    if unmarked := [name for name in marked if name.startswith("test") and not marked[name]]:
        raise ValueError(f"{file}: {', '.join(unmarked)} must be marked with @check or @theorem")
    if hidden := [name for name in marked if marked[name] and not name.startswith("test")]:
        raise ValueError(f"{file}: {', '.join(hidden)} would never run: name it test_...")
    checks = tuple(check for own in marked.values() for check in own)
    if not checks:
        raise ValueError(f"{file} has no checks")
    if unshown := set(claim.findings) - {check.name for check in checks}:
        raise ValueError(f"{file} has findings that no check shows: {', '.join(sorted(unshown))}")
    return checks
