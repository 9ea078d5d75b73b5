"""Importing a Python implementation and calling its functions by the contract's rules."""

import difflib
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from attention_claims.contract import Oracle
from attention_claims.contract.functions import FUNCTIONS
from attention_claims.contract.numbers import precision

REFERENCE = "attention_claims.reference"
TEXTBOOK = f"{REFERENCE}.textbook"


class LoadError(Exception):
    """The implementation cannot be used at all. The message says why."""


@dataclass(frozen=True)
class Loaded:
    """A Python implementation, imported into this process."""

    path: str
    functions: Mapping[str, Callable[..., Any]]
    arbitrary_precision: frozenset[str]
    float32: frozenset[str]
    other_names: tuple[str, ...]

    @property
    def borrowed(self) -> list[str]:
        """The functions that are the reference's own."""
        return [name for name, fn in self.functions.items() if not _is_own_function(fn)]


def _is_own_function(value: object) -> bool:
    home = getattr(value, "__module__", "")
    # functools.wraps copies `__module__` to a user's wrapper, but cannot copy its globals.
    home = getattr(value, "__globals__", {}).get("__name__", home)
    return callable(value) and not f"{home}.".startswith("attention_claims.")


def load(spec: str, names: Collection[str] = FUNCTIONS) -> Loaded:
    """Load `pkg.mod`, `file.py` or a package's folder, optionally followed by `:object`."""
    target, path = resolve(spec)
    functions = {name: getattr(target, name) for name in names if hasattr(target, name)}
    if broken := [name for name, value in functions.items() if not callable(value)]:
        raise LoadError(f"{spec}: {broken[0]} is not a function")

    def declared(flag: str) -> frozenset[str]:
        value = getattr(target, flag, False)
        if isinstance(value, bool):
            return frozenset(functions if value else ())
        if not isinstance(value, set | frozenset | list | tuple):
            raise LoadError(f"{spec}: {flag} must be True, False or a set of names")
        return frozenset(map(str, value))

    others = (name for name in dir(target) if name not in names and not name.startswith("_"))
    public = tuple(name for name in others if _is_own_function(getattr(target, name, None)))
    return Loaded(path, functions, declared("ARBITRARY_PRECISION"), declared("FLOAT32"), public)


def resolve(spec: str) -> tuple[Any, str]:
    """The object that `spec` names, and the file that it came from."""
    source, colon, attribute = spec.rpartition(":")
    if not (colon and all(part.isidentifier() for part in attribute.split("."))):
        source, attribute = spec, ""
    is_module_name = all(part.isidentifier() for part in source.split("."))
    is_file = source.endswith(".py") or not is_module_name
    target = module = _import_path(Path(source)) if is_file else _import_name(source)
    for part in filter(None, attribute.split(".")):
        if not hasattr(target, part):
            raise LoadError(f"{source} has no {attribute}{did_you_mean(part, dir(target))}")
        target = getattr(target, part)
    file = getattr(module, "__file__", None)
    return target, str(Path(file).resolve()) if file else source


def nearest(name: str, known: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(name, list(known), n=1, cutoff=0.7)), None)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    return f" (did you mean {meant}?)" if (meant := nearest(name, known)) else ""


def _import_name(name: str) -> Any:
    if name not in (REFERENCE, TEXTBOOK):
        sys.path.insert(0, str(Path.cwd()))
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise LoadError(f"there is no module named {name}") from None
        raise


def _import_path(given: Path) -> Any:
    path = given.expanduser().resolve()
    file = path / "__init__.py" if path.is_dir() else path
    if not file.is_file():
        raise LoadError(f"there is no file {given / file.name if path.is_dir() else given}")
    name = path.stem if path.stem not in sys.modules else f"_implementation_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise LoadError(f"{given} is not a Python file")
    sys.path.insert(0, str(path.parent))
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def next_seed(seed: int) -> int:
    """The seed that usually follows in a theorem's check, so that the worker can be ready for it.

    Steps of 2³² over the golden ratio reach every 32-bit number, and keep near ones far apart.
    """
    return (seed + 0x9E3779B9) % 2**32


def call(
    fn: Callable[..., Any],
    arguments: Mapping[str, Any],
    oracle: Oracle | None,
    digits: int | None,
    seed: int | np.random.Generator,
) -> Any:
    """Call a direct function by position, or a learner with the keywords that it accepts."""
    with precision(digits):
        if oracle is None:
            return fn(*arguments.values())
        keywords = {
            key: np.random.default_rng(seed) if key == "rng" else arguments[key]
            for key in _accepted(fn, [*arguments, "rng"])
        }
        return fn(oracle, **keywords)


def _accepted(fn: Callable[..., Any], offered: Iterable[str]) -> list[str]:
    # Other callables may not be hashable, and so cannot use the cache.
    names = _keywords(fn) if inspect.isfunction(fn) else _keywords.__wrapped__(fn)
    return [key for key in offered if names is None or key in names]


@lru_cache  # reading a signature takes a third as long as a small learner
def _keywords(fn: Callable[..., Any]) -> Collection[str] | None:
    """The names that `fn` accepts, or `None` if it takes any."""
    try:
        parameters = inspect.signature(fn).parameters
    except ValueError:  # compiled functions may have no signature
        return None
    return None if any(p.kind is p.VAR_KEYWORD for p in parameters.values()) else parameters
