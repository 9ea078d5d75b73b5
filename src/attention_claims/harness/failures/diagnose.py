"""Recognising a wrong result as a familiar mistake."""

import math
from collections.abc import Iterator

import numpy as np

from attention_claims.contract import Array, Head
from attention_claims.contract.functions import FUNCTIONS
from attention_claims.harness.checking import distance
from attention_claims.harness.checking.distance import MISCOUNT, RELATIVE, relative_error
from attention_claims.harness.checking.run import Run
from attention_claims.harness.truth.models import Attention, Transformer

PLAINLY_WRONG = 1e-3
"""A larger relative error is a matter of logic, and a smaller one of digits."""


def diagnose(run: Run) -> str | None:
    """One sentence on what a well-formed but wrong result looks like, if it is recognisable."""
    if run.errors.get(MISCOUNT):
        return _miscount(run)
    error = float(run.errors[RELATIVE if RELATIVE in run.errors else "error"])
    with np.errstate(all="ignore"):
        mistake = next(_mistakes(run, tolerance=min(error / 30, 1e-2)), None)
    return mistake or _digits(run, error)


def _mistakes(run: Run, tolerance: float) -> Iterator[str]:
    instance, result = run.instance, run.result
    if instance.function == "attention":
        yield from _in_attention(run, min(tolerance, 1e-6))  # one number could match by chance
    elif instance.function == "min_nuclear_norm":
        yield from _in_array("W", result[None], instance.expected[None], tolerance)
    elif isinstance(result, Transformer):
        assert isinstance(instance.model, Transformer)
        found, true = result.W.astype(float), instance.model.W.astype(float)
        yield from _in_array("W", found, true, tolerance)
        if all(min(relative_error(W, T) for W in found) < tolerance for T in true):
            yield "W is right, but the feed-forward net (A, w) is wrong, or out of step with W"
    elif instance.model:
        heads = result if FUNCTIONS[instance.function].returns == "heads" else [result]
        yield from _in_heads(heads, distance.true_heads(instance), tolerance)


def _in_heads(heads: list[Head], truth: list[Head], tolerance: float) -> Iterator[str]:
    found, true = Attention.of(heads), Attention.of(truth)
    costs = [
        [
            min(relative_error(W, T), relative_error(v, t)) + relative_error(W, T) * 1e-3
            for W, v in found.heads
        ]
        for T, t in true.heads
    ]
    order = distance.assignment(costs)
    W, v = found.W[order], found.v[order]
    W_is_right = relative_error(W, true.W) < tolerance
    v_is_right = relative_error(v, true.v) < tolerance
    if not W_is_right:
        yield from _in_array("W", W, true.W, tolerance)
        gaps = np.linalg.norm(W[:, None] - true.W[None], axis=2).min(axis=0)  # by head and column
        if len(W) > 1 and gaps.max() < tolerance * abs(true.W).max():
            yield "each column is right for some head, but the heads are mixed up across columns"
    if not v_is_right:
        yield from _in_array("v", v, true.v, tolerance)
    if v_is_right and relative_error(W, true.W) > PLAINLY_WRONG:
        yield "v is right but W is wrong: look at the probes of two or more tokens"
    if W_is_right and relative_error(v, true.v) > PLAINLY_WRONG:
        yield "W is right but v is wrong"


def _in_array(name: str, found: Array, true: Array, tolerance: float) -> Iterator[str]:
    """The first axis counts the heads."""
    d = true.shape[-1]
    if np.count_nonzero(true) < 2:  # any wrong number is a multiple of the right one
        if true.any() and relative_error(-found, true) < tolerance:
            yield f"{name} has the wrong sign"
        return
    candidates = {"": found} | ({"transposed": found.mT} if found.ndim == 3 else {})
    for form, values in candidates.items():
        factor = float((values * true).sum() / (true * true).sum())
        if not factor or not relative_error(values / factor, true) < tolerance:
            continue
        parts = ["is transposed: token i scores x_iᵀ W x_N, so W = KᵀQ"] if form else []
        if abs(factor + 1) < tolerance:
            parts.insert(0, "has the wrong sign")
        elif abs(factor - 1) > max(tolerance, PLAINLY_WRONG):
            parts.insert(
                0, f"is off by the constant factor {factor:.6g}{_named(factor, d, tolerance)}"
            )
        if parts:
            yield f"{name} {' and '.join(parts)}"


def _named(factor: float, d: int, tolerance: float) -> str:
    for name, power in (("√d", 0.5), ("1/√d", -0.5)):
        if math.isclose(abs(factor), d**power, rel_tol=tolerance):
            return f", which is {'−' * (factor < 0)}{name} (the model has no 1/√d)"
    return ""


def _in_attention(run: Run, tolerance: float) -> Iterator[str]:
    X, model = (
        run.instance.arguments["X"].astype(float),
        Attention.of(run.instance.arguments["heads"]),
    )
    W, v, root = model.W, model.v, math.sqrt(model.d)
    for mistake, wrong in {
        "W is transposed: token i scores x_iᵀ W x_N": Attention(W.mT, v),
        "the scores are divided by √d, which this model does not do": Attention(W / root, v),
        "the scores are multiplied by √d": Attention(W * root, v),
        "the scores have the wrong sign": Attention(-W, v),
        "the result has the wrong sign": Attention(W, -v),
        "the heads are averaged, where they should be added": Attention(W, v / len(v)),
        "only the first head is used": Attention(W[:1], v[:1]),
    }.items():
        if math.isclose(run.result, wrong.function()(X[None])[0], rel_tol=tolerance):
            yield mistake


def _miscount(run: Run) -> str:
    result, model = run.result, run.instance.model
    assert model is not None
    returned = len(result.W if isinstance(result, Transformer) else result)
    true = len(model.W if isinstance(model, Transformer) else distance.true_heads(run.instance))
    told = f"it returned {returned} heads, but the model has {true}"
    if returned == run.instance.arguments.get("max_heads"):
        return (
            f"{told}: max_heads is only a bound; merge heads of equal W and drop those with v = 0"
        )
    return told


def _digits(run: Run, error: float) -> str | None:
    if run.instance.noise or FUNCTIONS[run.instance.function].labels:
        return None
    if 1e-9 < error < 1e-5:
        return "the error is about that of float32: look for a narrow type, or for rounding"
    if run.instance.digits and 1e-19 < error <= 1e-9:
        return "the error is about that of float64: a float is in the arbitrary-precision path"
    return None
