"""The `coq` fixture: it has Coq check a theorem, and ties the statement to the Python side."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from attention_claims.harness.checking import coq
from attention_claims.harness.checking.coq import model_values
from attention_claims.harness.checking.expect import Expect
from attention_claims.harness.outcomes import NotApplicable, Undecided

ROUNDING = 1e-12
"""The Python side works out a tolerance or a value in float64, from terms of order 10."""

_proofs = cache(coq.build)


class Prover:
    def __init__(self, expect: Expect) -> None:
        self._expect = expect
        self.statements: list[str] = []

    def proves(self, name: str) -> None:
        """Require that Coq accepts the statement of this name in proofs/Specification.v."""
        theorem = _proofs().theorem(name)
        self.statements.append(theorem.statement)
        with _as_outcome():
            if not theorem.accepted:
                raise coq.ProofError(theorem.status, theorem.reason, theorem.detail)
        self._expect.equal(f"Coq accepts {name}", True, True)

    def states(self, name: str, at: Mapping[str, Any], **quantities: float) -> None:
        """Require that the statement, at these values of its variables, has these quantities."""
        with _as_outcome():
            stated = coq.read_quantities(_proofs(), name, **at)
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
            self._agree(model_values.multi_head_values(_proofs(), rng))

    def has_our_transformer(self, rng: np.random.Generator) -> None:
        with _as_outcome():
            self._agree(model_values.transformer_values(_proofs(), rng))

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
