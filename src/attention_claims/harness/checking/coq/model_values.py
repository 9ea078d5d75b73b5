"""The value of one model on one query, from Coq's definition and from the Python oracle.

With W a whole multiple of ln 2 and all else whole, each softmax weight is a power of 2. So the
value is rational, and the two sides can be compared exactly.
"""

import re
from dataclasses import dataclass
from fractions import Fraction

import mpmath
import numpy as np
from numpy.typing import NDArray

from attention_claims.harness.checking.coq.assumptions import (
    print_assumptions,
    require_only_real_axioms,
)
from attention_claims.harness.checking.coq.sources import LIBRARY
from attention_claims.harness.checking.coq.theorems import Proofs
from attention_claims.harness.truth.models import Attention, Model, Transformer

Whole = NDArray[np.int64]

# (d, heads or hidden units, tokens). With entries up to 2 in X and 1 in W/ln 2, a head's scores
# differ by at most 72, so the denominator of a value is below (5·2^72)³ < 1e68.
SIZES = ((1, 1, 3), (2, 1, 1), (3, 1, 2), (2, 2, 4), (3, 3, 3), (3, 2, 5))
LARGEST_DENOMINATOR = 10**68
DIGITS = 200
"""Two such fractions differ by over 1e-136, so an answer to this many digits tells which it is."""

_IMPORT = f"From {LIBRARY} Require Import RationalValues."


@dataclass(frozen=True)
class ModelValue:
    instance: str
    """The model and the query, as a Coq term."""
    in_coq: Fraction
    """Coq's kernel has confirmed that `instance` equals this."""
    in_python: Fraction
    """The fraction nearest to the high-precision oracle's answer."""
    in_float64: float


@dataclass(frozen=True)
class _Instance:
    model: Model
    X: Whole
    term: str
    lemma: str


def multi_head_values(proofs: Proofs, rng: np.random.Generator) -> list[ModelValue]:
    """Random sums of one to three heads. Raises `ProofError` if Coq confirms no value."""
    instances = []
    for d, heads, tokens in SIZES:
        K, v, X = _draw(rng, 1, heads, d, d), _draw(rng, 3, heads, d), _draw(rng, 2, tokens, d)
        pairs = "; ".join(f"({_list(K_h)}, {_list(v_h)})" for K_h, v_h in zip(K, v, strict=True))
        term = f"multi_head {d} (map whole_head [{pairs}]) (map whole_vector {_list(X)})"
        model = Attention(_times_ln2(K), v.astype(float))
        instances.append(_Instance(model, X, term, "multi_head_value"))
    return _values(proofs, instances)


def transformer_values(proofs: Proofs, rng: np.random.Generator) -> list[ModelValue]:
    """Random one-head Transformers. Raises `ProofError` if Coq confirms no value."""
    instances = []
    for d, units, tokens in SIZES:
        K, A, w = _draw(rng, 1, d, d), _draw(rng, 3, d, units), _draw(rng, 3, units)
        model = Transformer(_times_ln2(K[None]), A[None].astype(float), w.astype(float))
        net = f"(whole_network {units} {_list(A)} {_list(w)})"
        X = _draw(rng, 2, tokens, d)
        for query in (X, -X):  # each unit is active on one of the two
            term = f"transformer {d} (times_ln2 {_list(K)}) {net} (map whole_vector {_list(query)})"
            instances.append(_Instance(model, query, term, "transformer_value"))
    return _values(proofs, instances)


def _values(proofs: Proofs, instances: list[_Instance]) -> list[ModelValue]:
    script = [
        "From Coq Require Import QArith.",
        _IMPORT,
        "Open Scope Z_scope. Set Printing Width 100000.",
    ]
    for k, instance in enumerate(instances):
        script += [
            f"Lemma value_{k} : exists value, {instance.term} = Q2R value.",
            f"eexists (_ # _). etransitivity; [apply {instance.lemma}; vm_compute; reflexivity |].",
            'lazymatch goal with |- Q2R (Qmake ?n ?d) = _ => idtac "value" n d end.',
            "reflexivity. Qed.",
        ]
    # Those proofs use two lemmas and computation. Auditing the lemmas apart serves every seed.
    audit = f"{_IMPORT}\n{print_assumptions(['multi_head_value', 'transformer_value'])}"
    require_only_real_axioms(proofs.printed_by("Audit", audit))
    printed = proofs.printed_by("Values", "\n".join(script))
    found = re.findall(r"^value \(?(-?\d+)\S* (\d+)", printed, re.MULTILINE)
    return [
        ModelValue(instance.term, Fraction(int(above), int(below)), *_oracle_answers(instance))
        for instance, (above, below) in zip(instances, found, strict=True)
    ]


def _oracle_answers(instance: _Instance) -> tuple[Fraction, float]:
    batch = instance.X[None].astype(float)
    with mpmath.workdps(DIGITS):
        precise = Fraction(str(mpmath.mpf(instance.model.function(DIGITS)(batch)[0])))
    rounded = float(instance.model.function()(batch)[0])
    return precise.limit_denominator(LARGEST_DENOMINATOR), rounded


def _draw(rng: np.random.Generator, largest: int, *shape: int) -> Whole:
    return rng.integers(-largest, largest, shape, endpoint=True)


def _times_ln2(K: Whole) -> NDArray[np.object_]:
    with mpmath.workdps(DIGITS):
        return np.asarray(K.astype(object) * mpmath.log(2))


def _list(values: Whole) -> str:
    return str(values.tolist()).replace(",", ";")
