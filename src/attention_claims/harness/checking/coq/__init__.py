"""Has Coq check the theorems in proofs/, and ties their statements to the Python side."""

from attention_claims.harness.checking.coq.quantities import read_quantities
from attention_claims.harness.checking.coq.sources import Statement
from attention_claims.harness.checking.coq.status import ProofError, Status
from attention_claims.harness.checking.coq.theorems import Proofs, Theorem, build

__all__ = ["ProofError", "Proofs", "Statement", "Status", "Theorem", "build", "read_quantities"]
