"""Compiling the sources, and scripts that use them, each at most once."""

from functools import cached_property
from pathlib import Path

from attention_claims.harness.checking.coq.cache import cached
from attention_claims.harness.checking.coq.coqc import Compiled, Coqc
from attention_claims.harness.checking.coq.sources import Sources
from attention_claims.harness.checking.coq.status import ProofError, Status

_SELF_TEST = "From Coq Require Init.Logic {modules}.\nGoal 1 + 1 = 2. Proof. reflexivity. Qed.\n"


class Builder:
    """Each method raises `ProofError` unless Coq accepts the file and all that it requires."""

    def __init__(self, sources: Sources, coqc: Coqc, cache: Path) -> None:
        self._sources, self._coqc, self._cache = sources, coqc, cache
        self._built: dict[str, bytes | ProofError] = {}

    def library(self, module: str) -> bytes:
        """The compiled form of one of the sources."""
        if module not in self._built:
            try:
                self._built[module] = self._library(module)
            except ProofError as error:
                self._built[module] = error
        if isinstance(result := self._built[module], ProofError):
            raise result
        return result

    def printed_by(self, module: str, script: str) -> str:
        """What Coq prints for a script, which is given the name `module`."""
        inputs = self._inputs("printed", module, script)
        return cached(
            self._cache, inputs, lambda: self._compile(module, script).printed.encode()
        ).decode()

    def _library(self, module: str) -> bytes:
        text = self._sources.texts[module]
        if module in self._sources.required_by(text):
            raise ProofError(Status.REJECTED, f"{module}.v requires itself, through a cycle")
        inputs = self._inputs("library", module, text)
        return cached(self._cache, inputs, lambda: self._compile(module, text).library)

    def _inputs(self, kind: str, module: str, text: str) -> object:
        required = {name: self._sources.texts[name] for name in self._sources.required_by(text)}
        return kind, self._coqc.identity, module, text, required

    def _compile(self, module: str, text: str) -> Compiled:
        libraries = {name: self.library(name) for name in self._sources.required_by(text)}
        try:
            return self._coqc.compile(module, text, libraries)
        except ProofError as error:
            if error.status is Status.REJECTED and self._own_failure:
                raise self._own_failure from None
            raise

    @cached_property
    def _own_failure(self) -> ProofError | None:
        """A rejection counts only from a Coq that can load its library and prove a triviality."""
        script = _SELF_TEST.format(modules=" ".join(self._sources.standard_modules()))
        try:
            self._coqc.compile("SelfTest", script, {})
        except ProofError as error:
            reason = "Coq failed: it cannot use its standard library"
            return ProofError(Status.COQ_FAILED, reason, error.detail or error.reason)
        return None
