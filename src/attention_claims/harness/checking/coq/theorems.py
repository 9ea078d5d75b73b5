"""Which statements Coq accepts as theorems."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from attention_claims.harness.checking.coq.assumptions import (
    print_assumptions,
    require_only_real_axioms,
)
from attention_claims.harness.checking.coq.builder import Builder, Progress
from attention_claims.harness.checking.coq.coqc import Coqc
from attention_claims.harness.checking.coq.sources import LIBRARY, Sources, Statement, file_of
from attention_claims.harness.checking.coq.status import ProofError, Status
from attention_claims.results.environment import cache_folder


@dataclass(frozen=True)
class Theorem:
    name: str
    comment: str
    statement: str
    """Its definition, as it is written."""
    status: Status
    reason: str = ""
    """One line on why it was not accepted."""
    detail: str = field(default="", repr=False)

    @property
    def accepted(self) -> bool:
        return self.status is Status.ACCEPTED


class Proofs:
    """The theorems of one folder. Coq starts only when a result is first asked for."""

    def __init__(self, sources: Sources, cache: Path, timeout: float, progress: Progress) -> None:
        self._sources, self._cache = sources, cache
        self._timeout, self._progress = timeout, progress

    @property
    def names(self) -> list[str]:
        """The statements, in the order in which they are written. This needs no Coq."""
        return list(self._sources.statements)

    def statement(self, name: str) -> Statement:
        """A statement's text. This needs no Coq."""
        if name not in self.names:
            raise KeyError(f"the specification states no {name!r}, only {', '.join(self.names)}")
        return self._sources.statements[name]

    def theorem(self, name: str) -> Theorem:
        stated = self.statement(name)
        if error := self._errors.get(name):
            return Theorem(
                name, stated.comment, stated.text, error.status, error.reason, error.detail
            )
        return Theorem(name, stated.comment, stated.text, Status.ACCEPTED)

    def printed_by(self, name: str, script: str) -> str:
        """What Coq prints for a script that may require the sources. Raises `ProofError`."""
        return self._builder.printed_by(name, script)

    def recheck(self) -> None:
        """Have coqchk check the files of the accepted theorems. Raises `ProofError`."""
        self._builder.recheck(m for name, m in self._modules.items() if name not in self._errors)

    @cached_property
    def _builder(self) -> Builder:
        return Builder(self._sources, Coqc.find(self._timeout), self._cache, self._progress)

    @cached_property
    def _modules(self) -> dict[str, str]:
        """Where each statement is proved, if it is."""
        return {name: m for name in self.names if (m := self._sources.module_proving(name))}

    @cached_property
    def _errors(self) -> dict[str, ProofError]:
        try:
            self._builder.prepare(self._modules.values())
        except ProofError as error:
            return dict.fromkeys(self.names, error)
        errors, compiled = {}, []
        for name in self.names:
            try:
                if name not in self._modules:
                    raise ProofError(Status.REJECTED, f"no file has a Theorem {name}_holds")
                self._builder.library(self._modules[name])
                compiled.append((self._modules[name], name))
            except ProofError as error:
                errors[name] = error
        return errors | (self._audit(sorted(compiled)) if compiled else {})

    def _audit(self, theorems: list[tuple[str, str]]) -> dict[str, ProofError]:
        """Audit all at once, which is far cheaper, and halve the list to find those at fault."""
        script = _audit_script([(module, self.statement(name)) for module, name in theorems])
        announcement = f"Coq is listing the axioms behind {len(theorems)} of the theorems"
        try:
            require_only_real_axioms(self._builder.printed_by("Audit", script, announcement))
        except ProofError as error:
            if error.status.was_checked and (half := len(theorems) // 2):
                return self._audit(theorems[:half]) | self._audit(theorems[half:])
            if error.status is Status.REJECTED:
                module, name = theorems[0]
                reason = (
                    f"{file_of(module)} must prove {name}_holds and {name}_instance as specified"
                )
                return {name: ProofError(Status.REJECTED, reason, error.detail)}
            return {name: error for _, name in theorems}
        return {}


def build(
    sources: Path | None = None,
    cache: Path | None = None,
    timeout: float = 600,
    *,
    own: Path | None = None,
    progress: Progress = lambda step: None,
) -> Proofs:
    """The proofs in the folder `sources`, by default the package's. `timeout` is for each file.

    With `own`, they are the proofs in that folder instead, which may require those of `sources`.
    """
    return Proofs(Sources(sources, own), cache or cache_folder("coq"), timeout, progress)


def _audit_script(theorems: list[tuple[str, Statement]]) -> str:
    """Fix the two types that each statement calls for, and only then load the proofs."""
    types, proofs, terms = [f"Require {LIBRARY}.Satisfiable."], [], []
    for module, stated in theorems:
        statement = f"{stated.module}.{stated.name}"
        types.append(f"Require {stated.module}.")
        proofs.append(f"Require {module}.")
        for term, wanted in [
            (f"{stated.name}_holds", statement),
            (f"{stated.name}_instance", f"{LIBRARY}.Satisfiable.satisfiable {statement}"),
        ]:
            types.append(f"Definition {term}_type : Prop := {wanted}.")
            proofs.append(f"Definition {term} : {term}_type := {module}.{term}.")
            terms.append(term)
    return "\n".join([*types, *proofs, print_assumptions(terms)])
