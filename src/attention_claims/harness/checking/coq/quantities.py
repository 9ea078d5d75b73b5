"""Reading from a statement the counts, lengths and constants that it really uses."""

import re
from collections.abc import Sequence
from fractions import Fraction
from numbers import Integral

from attention_claims.harness.checking.coq.sources import LIBRARY
from attention_claims.harness.checking.coq.status import ProofError
from attention_claims.harness.checking.coq.theorems import Proofs

Size = int | float | Fraction | Sequence[int]


def read_quantities(proofs: Proofs, name: str, /, **sizes: Size) -> dict[str, Fraction]:
    """The quantities of a statement, with `sizes` for its variables of those names.

    Give an int for a `nat`, any finite number for a real, and a list for a `list nat`. The
    result has those of "queries", "tokens", "radius", "samples", "tolerance" and "constant" that
    the statement has and `sizes` determine. Square roots are cut off after 30 decimals.
    Coq counts in unary, so keep the counts below some millions.

    Raises:
        ProofError: Coq is not usable, or the statement has no such variable.
    """
    statement = proofs.statement(name)
    script = [
        f"Require Import {statement.module}.",
        f"From {LIBRARY} Require Import Quantities.",
        "Set Printing Width 100000.",
        f"Goal {statement.module}.{name}. open_statement.",
        *(f"give {variable} {_term(size)}." for variable, size in sorted(sizes.items())),
        "show_quantities. Abort.",
    ]
    try:
        printed = proofs.printed_by("Reading", "\n".join(script))
    except ProofError as error:
        if not error.status.was_checked:
            raise
        given = ", ".join(f"{variable}={size}" for variable, size in sizes.items())
        reason = f"cannot read {name} at {given or 'any size'}: {error.reason}"
        raise ProofError(error.status, reason, error.detail) from None
    found = re.findall(r"^quantity (\w+) \(?(-?\d+)\S* (\d+)", printed, re.MULTILINE)
    return {label: Fraction(int(above), int(below)) for label, above, below in found}


def _term(size: Size) -> str:
    if isinstance(size, Sequence):
        return f"[{'; '.join(map(_term, size))}]"
    if isinstance(size, Integral):
        if int(size) < 0:
            raise ValueError(f"a whole size cannot be negative, as {size} is")
        return f"(Z.to_nat {int(size)})"
    exact = Fraction(size)
    return f"({exact.numerator} / {exact.denominator})%R"
