"""Which statements of the specification Coq accepts as theorems."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from attention_claims.harness.checking.coq.assumptions import (
    print_assumptions,
    require_only_real_axioms,
)
from attention_claims.harness.checking.coq.builder import Builder
from attention_claims.harness.checking.coq.coqc import Coqc
from attention_claims.harness.checking.coq.sources import LIBRARY, SPECIFICATION, Sources, Statement
from attention_claims.harness.checking.coq.status import ProofError, Status
from attention_claims.results.environment import cache_folder


@dataclass(frozen=True)
class Theorem:
    name: str
    comment: str
    statement: str
    """Its definition in the specification, as written there."""
    status: Status
    reason: str = ""
    """One line on why it was not accepted."""
    detail: str = field(default="", repr=False)

    @property
    def accepted(self) -> bool:
        return self.status is Status.ACCEPTED


class Proofs:
    """The theorems of one folder. Coq starts only when a result is first asked for."""

    def __init__(self, sources: Sources, cache: Path, timeout: float) -> None:
        self._sources, self._cache, self._timeout = sources, cache, timeout

    @property
    def names(self) -> list[str]:
        """The statements, in the specification's order. This needs no Coq."""
        return [statement.name for statement in self._sources.statements]

    def statement(self, name: str) -> Statement:
        """A statement's text. This needs no Coq."""
        if name not in self.names:
            raise KeyError(f"{SPECIFICATION}.v states no {name!r}, only {', '.join(self.names)}")
        return self._sources.statements[self.names.index(name)]

    def theorem(self, name: str) -> Theorem:
        stated = self.statement(name)
        if error := self._errors.get(name):
            return Theorem(
                name, stated.comment, stated.text, error.status, error.reason, error.detail
            )
        return Theorem(name, stated.comment, stated.text, Status.ACCEPTED)

    def printed_by(self, module: str, script: str) -> str:
        """What Coq prints for a script that may require the sources. Raises `ProofError`."""
        if isinstance(self._builder, ProofError):
            raise self._builder
        return self._builder.printed_by(module, script)

    @cached_property
    def _builder(self) -> Builder | ProofError:
        try:
            return Builder(self._sources, Coqc.find(self._timeout), self._cache)
        except ProofError as error:
            return error

    @cached_property
    def _errors(self) -> dict[str, ProofError]:
        if isinstance(self._builder, ProofError):
            return dict.fromkeys(self.names, self._builder)
        errors, compiled = {}, []
        for name in self.names:
            try:
                if (module := self._sources.module_proving(name)) is None:
                    raise ProofError(Status.REJECTED, f"no file has a Theorem {name}_holds")
                self._builder.library(module)
                compiled.append((module, name))
            except ProofError as error:
                errors[name] = error
        return errors | (self._audit(sorted(compiled)) if compiled else {})

    def _audit(self, theorems: list[tuple[str, str]]) -> dict[str, ProofError]:
        """Audit all at once, which is far cheaper, and halve the list to find those at fault."""
        try:
            require_only_real_axioms(self.printed_by("Audit", _audit_script(theorems)))
        except ProofError as error:
            if error.status.was_checked and (half := len(theorems) // 2):
                return self._audit(theorems[:half]) | self._audit(theorems[half:])
            if error.status is Status.REJECTED:
                module, name = theorems[0]
                reason = f"{module}.v must prove {name}_holds and {name}_instance as specified"
                return {name: ProofError(Status.REJECTED, reason, error.detail)}
            return {name: error for _, name in theorems}
        return {}


def build(sources: Path | None = None, cache: Path | None = None, timeout: float = 600) -> Proofs:
    """The proofs in the folder `sources`, by default the package's. `timeout` is for each file."""
    return Proofs(Sources(sources), cache or cache_folder("coq"), timeout)


def _audit_script(theorems: list[tuple[str, str]]) -> str:
    """Fix the two types that each statement calls for, and only then load the proofs."""
    types, proofs, terms = [f"From {LIBRARY} Require {SPECIFICATION} Satisfiable."], [], []
    for module, name in theorems:
        statement = f"{LIBRARY}.{SPECIFICATION}.{name}"
        proofs.append(f"From {LIBRARY} Require {module}.")
        for term, wanted in [
            (f"{name}_holds", statement),
            (f"{name}_instance", f"Satisfiable.satisfiable {statement}"),
        ]:
            types.append(f"Definition {term}_type : Prop := {wanted}.")
            proofs.append(f"Definition {term} : {term}_type := {LIBRARY}.{module}.{term}.")
            terms.append(term)
    return "\n".join([*types, *proofs, print_assumptions(terms)])
