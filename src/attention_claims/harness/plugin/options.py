"""The options of a run, checked. Anything wrong is a usage error that lists what is valid."""

import math
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

from attention_claims.harness.catalogue import Entry
from attention_claims.harness.running.loading import REFERENCE, LoadError, did_you_mean
from attention_claims.harness.running.program import Program
from attention_claims.results.files import Json, ResultsError
from attention_claims.results.gate import read_baseline
from attention_claims.results.text import plain

PROFILES = ("quick", "default", "thorough")
AUDIT_SECONDS = 60.0
REFERENCE_SECONDS = 3600.0
MAX_SECONDS = 1e6


@dataclass(frozen=True)
class Options:
    """What the user asked for. `settings` holds every setting of every selected claim."""

    claims: dict[str, Entry]
    asked_by_id: bool
    settings: dict[str, dict[str, int | float]]
    seed: int
    profile: str
    json: Path | None
    markdown: Path | None
    save: Path | None
    baseline: Json | None

    @classmethod
    def read(cls, config: pytest.Config, catalogue: dict[str, Entry]) -> "Options":
        given = config.option
        for name in given.claims_id or ():
            _require_known("claim", name, list(catalogue))
        profile = "default" if given.claims_profile is None else given.claims_profile
        _require_known("profile", profile, list(PROFILES))
        claims = {k: e for k, e in catalogue.items() if k in (given.claims_id or catalogue)}
        seed, settings = given.claims_seed or 0, _settings(claims, given.claims_set or [])
        json, baseline = _output(config, "json"), _path(config, "baseline")
        if json and baseline and json.resolve() == baseline.resolve():
            raise pytest.UsageError("--claims-json would overwrite the baseline: name another file")
        audit = given.claims_command is not None or given.claims_impl not in (None, REFERENCE)
        try:
            earlier = read_baseline(baseline, seed, profile, settings, audit) if baseline else None
        except ResultsError as error:
            raise pytest.UsageError(plain(str(error))) from None
        return cls(
            claims=claims,
            asked_by_id=bool(given.claims_id),
            settings=settings,
            seed=seed,
            profile=profile,
            json=json,
            markdown=_output(config, "markdown"),
            save=_output(config, "save", is_folder=True),
            baseline=earlier,
        )


def start_program(config: pytest.Config, claims_folder: Path) -> Program:
    """Start what is to be judged."""
    given = config.option
    spec, command = (
        REFERENCE if given.claims_impl is None else given.claims_impl,
        given.claims_command,
    )
    if command is not None and given.claims_impl is not None:
        raise pytest.UsageError("give an implementation or --claims-command, not both")
    timeout = given.claims_timeout
    if timeout is None:
        timeout = REFERENCE_SECONDS if (spec, command) == (REFERENCE, None) else AUDIT_SECONDS
    if math.isnan(timeout) or not 0 < timeout <= MAX_SECONDS:
        raise pytest.UsageError(f"--claims-timeout must be above 0 and at most {MAX_SECONDS:,.0f}")
    try:
        program = (
            Program.for_python(spec, timeout)
            if command is None
            else Program.for_command(command, timeout)
        )
    except LoadError as error:
        raise pytest.UsageError(plain(str(error))) from None
    config.add_cleanup(program.stop)
    if program.is_reference:
        _require_same_code(Path(program.path).parent, claims_folder.parent / "reference")
    return program


def _path(config: pytest.Config, option: str) -> Path | None:
    given = config.getoption(f"claims_{option}")
    return None if given is None else config.invocation_params.dir / Path(given).expanduser()


def _output(config: pytest.Config, option: str, is_folder: bool = False) -> Path | None:
    """Where an option says to write. A hopeless place is refused before the run, not after it."""
    if (path := _path(config, option)) is None:
        return None
    if path.is_dir() and not is_folder:
        raise pytest.UsageError(f"--claims-{option}: {path} is a folder, not a file")
    try:
        (path if is_folder else path.parent).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise pytest.UsageError(
            f"--claims-{option}: cannot write {path}: {error.strerror}"
        ) from None
    return path


def _require_known(kind: str, name: str, valid: list[str]) -> None:
    if name not in valid:
        choices = ", ".join(valid) or "none for the selected claims"
        raise pytest.UsageError(
            f"unknown {kind} {name!r}{did_you_mean(name, valid)}. Valid {kind}s: {choices}"
        )


def _settings(claims: dict[str, Entry], changes: list[str]) -> dict[str, dict[str, int | float]]:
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
        if objection := entry.claim.objection(SimpleNamespace(**values[key])):
            raise pytest.UsageError(f"{key}: {objection}")
    return values


def _require_same_code(judged: Path, beside_claims: Path) -> None:
    def code(folder: Path) -> dict[Path, bytes]:
        return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.py")}

    if beside_claims.is_dir() and code(beside_claims) != code(judged):
        raise pytest.UsageError(
            f"the installed reference in {judged} differs from {beside_claims}, so your edits "
            "would not be judged. Run `pip install -e .` in the checkout"
        )
