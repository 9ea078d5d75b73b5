"""The options of a run, checked. Anything wrong is a usage error that lists what is valid."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Self

import pytest

from attention_claims.harness.catalogue import Entry, load_catalogue
from attention_claims.harness.checking.check_run import Selection
from attention_claims.harness.running.inputs import implementation_files
from attention_claims.harness.running.loading import REFERENCE, LoadError, did_you_mean
from attention_claims.results.gate import read_baseline
from attention_claims.results.output import require_writable
from attention_claims.results.records import Results, Settings
from attention_claims.results.text import plain

PROFILES = ("quick", "default", "thorough")

INSTALLED_INI = "installed.ini"
"""The ini file with which `attention-claims check` starts pytest."""


@dataclass(frozen=True)
class Options:
    """What the user asked for. `catalogue` has every claim that could have been selected."""

    catalogue: dict[str, Entry]
    selection: Selection
    json: Path | None
    markdown: Path | None
    save: Path | None
    baseline: Results | None

    @classmethod
    def read(cls, config: pytest.Config, package: str) -> Self:
        _refuse_stray_implementation(config)
        folders = [_from_here(config, folder) for folder in config.option.claims_dir or ()]
        with usage_errors():
            catalogue = load_catalogue(package, folders)
        chosen = _selection(config, catalogue)
        baseline, earlier = _path(config, "baseline"), None
        if baseline:
            with usage_errors():
                earlier = read_baseline(
                    baseline, chosen.seed, chosen.profile, chosen.settings, is_audit(config)
                )
        json, markdown, save = (_path(config, name) for name in ("json", "markdown", "save"))
        junit = config.getoption("xmlpath", None)  # pytest's own output
        outputs = (
            json,
            markdown,
            junit and _from_here(config, junit),
            save and save / "instance.json",
        )
        inputs = [baseline, *(file for entry in catalogue.values() for file in entry.files)]
        inputs += implementation_files(config.option.claims_impl, config.option.claims_command)
        with usage_errors():
            for path in filter(None, outputs):
                with suppress(OSError):  # what follows says why
                    path.parent.mkdir(parents=True, exist_ok=True)
            require_writable(*outputs, inputs=inputs)
        return cls(catalogue, chosen, json, markdown, save, earlier)


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, LoadError) as error:
        raise pytest.UsageError(plain(str(error))) from None


def is_audit(config: pytest.Config) -> bool:
    given = config.option
    return given.claims_command is not None or given.claims_impl not in (None, REFERENCE)


def command_for(config: pytest.Config, claims_folder: Path, entry: Entry) -> list[str]:
    """How to run this claim again from the user's folder, with all that decides what it does."""
    given = vars(config.option)
    words = ["pytest", str(claims_folder)]
    with suppress(ValueError):  # no relative path leads to another of Windows's drives
        words[1] = os.path.relpath(claims_folder, config.invocation_params.dir)
    if config.inipath and config.inipath.name == INSTALLED_INI:
        words = ["attention-claims", "check"]
    words += [f"--claims-dir={folder}" for folder in given["claims_dir"] or ()]
    words.append(f"--claims-id={entry.claim.id}")
    for name in ("impl", "command", "seed", "profile", "timeout"):
        if given[f"claims_{name}"] is not None:
            words.append(f"--claims-{name}={given[f'claims_{name}']}")
    for change in given["claims_set"] or ():
        if change.partition("=")[0].strip() in entry.claim.settings:
            words.append(f"--claims-set={change}")
    return words


def _refuse_stray_implementation(config: pytest.Config) -> None:
    """In `pytest claims mine.py`, pytest would find no test there, and judge the reference."""
    for word in config.args:
        path = _from_here(config, word)
        files = path.rglob("*.py") if path.is_dir() else [path]
        patterns = (*config.getini("python_files"), "test_*.py")
        if path.exists() and not any(file.match(pattern) for file in files for pattern in patterns):
            raise pytest.UsageError(
                f"{word} holds no tests. To judge it, give --claims-impl {word}"
            )


def _selection(config: pytest.Config, catalogue: dict[str, Entry]) -> Selection:
    given = config.option
    for name in given.claims_id or ():
        _require_known("claim", name, list(catalogue))
    profile = "default" if given.claims_profile is None else given.claims_profile
    _require_known("profile", profile, list(PROFILES))
    claims = {k: entry for k, entry in catalogue.items() if k in (given.claims_id or catalogue)}
    settings = _settings(claims, given.claims_set or [])
    seed, require_proofs = given.claims_seed or 0, bool(given.claims_require_proofs)
    return Selection(claims, bool(given.claims_id), settings, seed, profile, require_proofs)


def _from_here(config: pytest.Config, path: str) -> Path:
    return config.invocation_params.dir / Path(path).expanduser()


def _path(config: pytest.Config, option: str) -> Path | None:
    given = config.getoption(f"claims_{option}")
    return None if given is None else _from_here(config, given)


def _require_known(kind: str, name: str, valid: list[str]) -> None:
    if name not in valid:
        choices = ", ".join(valid) or "none for the selected claims"
        raise pytest.UsageError(
            f"unknown {kind} {name!r}{did_you_mean(name, valid)}. Valid {kind}s: {choices}"
        )


def _settings(claims: dict[str, Entry], changes: list[str]) -> dict[str, Settings]:
    values = {k: {n: s.default for n, s in e.claim.settings.items()} for k, e in claims.items()}
    for change in changes:
        name, equals, text = (part.strip() for part in change.partition("="))
        _require_known("setting", name, sorted({n for own in values.values() for n in own}))
        if not equals:
            raise pytest.UsageError(f"--claims-set needs NAME=VALUE, not {change!r}")
        for key in (key for key in claims if name in values[key]):
            try:
                values[key][name] = claims[key].claim.settings[name].parse(text)
            except ValueError as error:
                raise pytest.UsageError(f"{key}: {name} {error}, not {text!r}") from None
    for key, entry in claims.items():
        if problem := entry.claim.validate(SimpleNamespace(**values[key])):
            raise pytest.UsageError(f"{key}: {problem}")
    return values
