"""The `coq` fixture: it has Coq check a theorem, and ties the statement to the Python side."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from attention_claims.harness.catalogue import Entry
from attention_claims.harness.checking import coq
from attention_claims.harness.checking.coq import model_values
from attention_claims.harness.checking.expect import Expect
from attention_claims.harness.outcomes import NotApplicable, Undecided

ROUNDING = 1e-12
"""The Python side works out a tolerance or a value in float64, from terms of order 10."""

ProofsIn = Callable[[Path | None], coq.Proofs]
"""The proofs in a folder beside an outside claim, or for `None` the package's."""


def statements_of(entry: Entry) -> list[coq.Statement]:
    """The statements that together are this claim. This needs no Coq.

    Only the claim's own sources can name it: the specification for a claim of ours, and the .v
    files beside it for an outside claim. So borrowing an id or a theorem's name earns nothing.
    """
    proofs = coq.build(own=_own_folder(entry))
    return [s for s in map(proofs.statement, proofs.names) if s.claim == entry.claim.id]


def _own_folder(entry: Entry) -> Path | None:
    return entry.file.parent if entry.folder else None


class Prover:
    """A theorem's name is looked up beside the claim first, and then in the specification."""

    def __init__(
        self, entry: Entry, expect: Expect, proofs_in: ProofsIn, remark: Callable[[str], None]
    ) -> None:
        self._claim_id, self._folder = entry.claim.id, _own_folder(entry)
        self._expect, self._proofs_in, self._remark = expect, proofs_in, remark
        self.statements: list[str] = []

    def proves(self, name: str) -> None:
        """Require that Coq accepts the statement of this name."""
        proofs = self._proofs_with(name)
        stated, theorem = proofs.statement(name), proofs.theorem(name)
        is_own = proofs is self._proofs_in(self._folder)
        if not (is_own and self._claim_id in (stated.claim, stated.side_result_of)):
            self._remark(
                f"{name} is a side result here: only a statement in this claim's own sources, "
                f'with "Claim: {self._claim_id}" in its comment, can prove the claim'
            )
        # The label is computed from these texts, so even a check that catches the failure below
        # must not leave the text of an accepted statement.
        mark = "" if theorem.accepted else f"(* {theorem.status} *) "
        self.statements.append(mark + stated.text)
        with _as_outcome():
            if not theorem.accepted:
                raise coq.ProofError(theorem.status, theorem.reason, theorem.detail)
        self._expect.equal(f"Coq accepts {name}", True, True)

    def states(self, name: str, at: Mapping[str, Any], **quantities: float) -> None:
        """Require that the statement, at these values of its variables, has these quantities."""
        with _as_outcome():
            stated = coq.read_quantities(self._proofs_with(name), name, **at)
        for label, ours in quantities.items():
            theirs = float(stated.get(label, math.nan))
            with self._expect.about(
                f"at {dict(at)}, Coq's {name} has {theirs}, and we have {ours}"
            ):
                agree = math.isclose(theirs, ours, rel_tol=ROUNDING)
                self._expect.equal(f"Coq's statement has our {label}", agree, True)

    def has_our_heads(self, rng: np.random.Generator) -> None:
        """Require that Coq's sum of heads and our oracles agree on random rational instances."""
        with _as_outcome():
            self._agree(model_values.multi_head_values(self._proofs_in(None), rng))

    def has_our_transformer(self, rng: np.random.Generator) -> None:
        """Require that Coq's Transformer and our oracles agree on random rational instances."""
        with _as_outcome():
            self._agree(model_values.transformer_values(self._proofs_in(None), rng))

    def _proofs_with(self, name: str) -> coq.Proofs:
        own, ours = self._proofs_in(self._folder), self._proofs_in(None)
        if self._folder and name not in own.names + ours.names:
            raise KeyError(f"no .v file in {self._folder} has a `Definition {name} : Prop := …`")
        return own if name in own.names else ours

    def _agree(self, values: list[model_values.ModelValue]) -> None:
        for value in values:
            with self._expect.about(f"{value.instance} is {value.in_coq} in Coq"):
                self._expect.equal("the same fraction", value.in_python == value.in_coq, True)
                gap = abs(value.in_float64 - value.in_coq)
                self._expect.at_most("gap to the float64 oracle", gap, ROUNDING)


@contextmanager
def _as_outcome() -> Iterator[None]:
    """A rejected proof fails its check, but refutes nothing. A Coq that cannot run says nothing."""
    try:
        yield
    except coq.ProofError as error:
        outcome = Undecided if error.status.was_checked else NotApplicable
        raise outcome(error.reason, error.detail) from None
