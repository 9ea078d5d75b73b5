"""Starting what the options say is to be judged."""

import math
from pathlib import Path

import pytest

from attention_claims.harness.catalogue import Entry, functions_of
from attention_claims.harness.checking.kinds import kind_of
from attention_claims.harness.claim import Check
from attention_claims.harness.plugin.options import is_audit, usage_errors
from attention_claims.harness.running.loading import REFERENCE
from attention_claims.harness.running.program import Program

AUDIT_SECONDS = 60.0
REFERENCE_SECONDS = 3600.0
MAX_SECONDS = 1e6


class Programs:
    """`judged` is the implementation. A claim's own learner may have a reference of its own.

    If the folder `claims` has a reference beside it, that must be the one that is installed.
    """

    def __init__(
        self, config: pytest.Config, catalogue: dict[str, Entry], claims: Path | None
    ) -> None:
        spec, command = config.option.claims_impl, config.option.claims_command
        if spec is not None and command is not None:
            raise pytest.UsageError("give an implementation or --claims-command, not both")
        timeout, self._own = _timeout(config), {}
        with usage_errors():
            rows = functions_of(catalogue.values())
            for row in rows.values():
                kind_of(row)  # a claim's own function may name a kind of result that we lack
            names = list(rows)
            if command is None:
                self.judged = Program.for_python(
                    REFERENCE if spec is None else spec, names, timeout
                )
            else:
                self.judged = Program.for_command(command, names, timeout)
            config.add_cleanup(self.judged.stop)
            if not self.judged.is_reference:
                return
            if claims:
                _require_same_code(Path(self.judged.path).parent, claims.parent / "reference")
            for key, entry in catalogue.items():
                if entry.claim.reference and key in (config.option.claims_id or catalogue):
                    file = str(entry.file.parent / entry.claim.reference)
                    self._own[key] = own = Program.for_python(file, names, timeout)
                    own.is_reference = True
                    config.add_cleanup(own.stop)

    def of(self, entry: Entry, check: Check) -> Program:
        own = self._own.get(entry.claim.id)
        return own if own and entry.own_reference(check.function) else self.judged


def _timeout(config: pytest.Config) -> float:
    timeout: float | None = config.option.claims_timeout
    if timeout is None:
        return AUDIT_SECONDS if is_audit(config) else REFERENCE_SECONDS
    if math.isnan(timeout) or not 0 < timeout <= MAX_SECONDS:
        raise pytest.UsageError(f"--claims-timeout must be above 0 and at most {MAX_SECONDS:,.0f}")
    return timeout


def _require_same_code(judged: Path, beside_claims: Path) -> None:
    def code(folder: Path) -> dict[Path, bytes]:
        return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.py")}

    if beside_claims.is_dir() and code(beside_claims) != code(judged):
        raise pytest.UsageError(
            f"the installed reference in {judged} differs from {beside_claims}, so your edits "
            "would not be judged. Run `pip install -e .` in the checkout"
        )
