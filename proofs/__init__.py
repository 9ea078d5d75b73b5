"""The theorems in Coq. Specification.v states them, and docs/proofs.md explains them."""
