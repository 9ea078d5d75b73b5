"""Compiling the sources, and scripts that use them, each at most once."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Lock

from attention_claims.harness.checking.coq.cache import cached
from attention_claims.harness.checking.coq.coqc import STANDARD_LIBRARY_PACKAGE, Compiled, Coqc
from attention_claims.harness.checking.coq.sources import LIBRARY, Sources, file_of
from attention_claims.harness.checking.coq.status import ProofError, Status

Progress = Callable[[str], None]
"""Is told of each long step that the cache cannot spare. Any thread may call it."""

MOST_WORKERS = 4
"""Each Coq takes about half a gigabyte, and few files are ever ready together."""

_SELF_TEST = "From Coq Require Init.Logic {modules}.\nGoal 1 + 1 = 2. Proof. reflexivity. Qed.\n"


class Builder:
    """Compiles a file together with all that it requires. A failure is a `ProofError`."""

    def __init__(self, sources: Sources, coqc: Coqc, cache: Path, progress: Progress) -> None:
        self._sources, self._coqc, self._cache, self._progress = sources, coqc, cache, progress
        self._built: dict[str, bytes | ProofError] = {}
        self._locks = {module: Lock() for module in sources.texts}

    def library(self, module: str) -> bytes:
        """The compiled form of one of the sources."""
        with self._locks[module]:
            if module not in self._built:
                try:
                    self._built[module] = self._library(module)
                except ProofError as error:
                    self._built[module] = error
        if isinstance(result := self._built[module], ProofError):
            raise result
        return result

    def prepare(self, modules: Iterable[str]) -> None:
        """Compile these side by side. `library` then returns each result, or raises its error."""

        def attempt(module: str) -> None:
            with suppress(ProofError):
                self.library(module)

        # A file requires fewer files than any that requires it, so it comes first in this order.
        needs = {module: self._required(module) for module in modules}
        needs |= {name: self._required(name) for names in needs.values() for name in names}
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_WORKERS)) as pool:
            list(pool.map(attempt, sorted(needs, key=lambda module: len(needs[module]))))

    def printed_by(self, name: str, script: str, announcement: str | None = None) -> str:
        """What Coq prints for a script, which is compiled as the file `name`.v."""
        module = f"{LIBRARY}.{name}"

        def compute() -> bytes:
            return self._compile(module, script, announcement).printed.encode()

        return cached(self._cache, self._inputs("printed", module, script), compute).decode()

    def recheck(self, modules: Iterable[str]) -> None:
        """Have coqchk check the compiled form of these, and of all the sources that they need."""
        needed = {name for module in modules for name in [module, *self._required(module)]}
        texts = {name: self._sources.texts[name] for name in sorted(needed)}

        def compute() -> bytes:
            libraries = {name: self.library(name) for name in texts}
            self._progress(f"coqchk is checking {len(libraries)} compiled files")
            self._coqc.recheck(libraries)
            return b""

        cached(self._cache, ("coqchk", self._coqc.identity, texts), compute)

    def _required(self, module: str) -> list[str]:
        return self._sources.required_by(self._sources.texts[module])

    def _library(self, module: str) -> bytes:
        text, file = self._sources.texts[module], file_of(module)
        if module in self._required(module):
            raise ProofError(Status.REJECTED, f"{file} requires itself, through a cycle")

        def compute() -> bytes:
            return self._compile(module, text, f"Coq is compiling {file}").library

        return cached(self._cache, self._inputs("library", module, text), compute)

    def _inputs(self, kind: str, module: str, text: str) -> object:
        required = {name: self._sources.texts[name] for name in self._sources.required_by(text)}
        return kind, self._coqc.identity, module, text, required

    def _compile(self, module: str, text: str, announcement: str | None) -> Compiled:
        libraries = {name: self.library(name) for name in self._sources.required_by(text)}
        if announcement:
            self._progress(announcement)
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
            self._coqc.compile(f"{LIBRARY}.SelfTest", script, {})
        except ProofError as error:
            reason = (
                "Coq failed: it cannot use its standard library, "
                f"which is the package {STANDARD_LIBRARY_PACKAGE} on Debian and rocq-stdlib in opam"
            )
            return ProofError(Status.COQ_FAILED, reason, error.detail or error.reason)
        return None
