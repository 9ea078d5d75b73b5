"""An attention sublayer can be recovered as it is served: in float32, behind its norm, with RoPE.

Assumptions
    - We choose the real inputs of the sublayer, with its norm and its skip connection, and see its
      output vectors.
    - The head size, the kind of norm, its $ε > 0$ and RoPE's frequencies are known.
    - The heads' scores differ, their values are independent, and $2H ≤ d$.
Statement
    The learner finds the number of heads and a layer that computes the same function, or it
    refuses. Two identities carry its method. The norm sends $z·√ε/√(1 − ‖z‖²/d)$ to $z$. And one
    head's weights $a$, $b$ and $c$ on three evenly spaced keys obey
    $$ac − b² = 2abc − b²(a + c)$$
Source
    This project's own.
"""

import numpy as np
import pytest
import sympy

from attention_claims import recover_layer
from attention_claims.authoring import (
    Claim,
    Evidence,
    NotConverged,
    NotIdentifiable,
    Origin,
    PrecisionLost,
    check,
    column,
    definition,
    relative_error,
)

CLAIM = Claim(
    id="served-layer-recovery",
    statement="Float32 output vectors give a whole sublayer, behind its norm and with RoPE.",
    source="ours",
    origin=Origin.OURS,
    position=250,
)

D, HEADS, SIZE, LENGTH, EPS = 16, 2, 8, 32, 1e-5
TOLERANCE = 1e-3
"""What the learner promises by default. It refuses a result that its own check finds worse."""
ROPE, NO_ROPE = 100.0 ** -np.linspace(0, 0.75, SIZE // 2), np.zeros(0)
LAYERS = {
    "RMSNorm, RoPE": ("rms", ROPE),
    "LayerNorm": ("layer", NO_ROPE),
}
MISMATCHES = {
    "float16": ("half precision", {}, {"dtype": np.float16}),
    "head size": ("head_size", {}, {"head_size": SIZE + 2}),
    "eps": ("norm_eps", {"eps": 1.1 * EPS}, {}),
    "frequencies": ("rope_frequencies", {"frequencies": 1.1 * ROPE}, {}),
    "soft cap": ("soft cap", {"cap": 10}, {}),
}
"""The words that name each cause, what the layer really has, and how the learner is called."""


def random_attention(draw, norm, frequencies, eps=EPS, cap=None):
    """Causal attention with biases behind a norm, in the number type of its input."""
    weights = draw.normal(HEADS, 4, D + 1, SIZE) / D**0.5
    angles = np.pad(frequencies, (0, SIZE // 2 - len(frequencies)))

    def attend(X):
        Z = X - X.mean(axis=-1, keepdims=True) if norm == "layer" else X
        Z = Z / np.sqrt(np.mean(Z**2, axis=-1, keepdims=True) + eps)
        turns, output = np.exp(1j * np.outer(np.arange(X.shape[1]), angles)), 0
        for head in weights.astype(X.dtype):
            q, k, v = (Z @ M[:D] + M[D] for M in head[:3])
            q, k = (M.view(np.result_type(M, 1j)) for M in (q, k))
            scores = ((q * turns) @ (k * turns).conj().mT).real.astype(X.dtype) / SIZE**0.5
            shares = np.tril(np.exp(cap * np.tanh(scores / cap) if cap else scores))
            output = output + shares / shares.sum(axis=-1, keepdims=True) @ v @ head[3, :D].T
        return output

    return attend


def learn(draw, attend, norm, frequencies, dtype=np.float32, head_size=SIZE):
    def sublayer(X):
        X = X.astype(np.float32)
        return (X + attend(X)).astype(dtype).astype(np.float32)  # so that only its digits tell

    told = {"head_size": head_size, "norm": norm, "norm_eps": EPS, "skip": True}
    rope = frequencies if len(frequencies) else None
    return recover_layer(
        sublayer, D, **told, rope_frequencies=rope, max_length=LENGTH, rng=draw.rng
    )


@check(Evidence.SYMBOLIC)
def test_the_norm_can_be_undone(expect):
    """For every d, ε > 0 and z with ‖z‖² < d, the norm sends z·√(ε/(1 − ‖z‖²/d)) to z."""
    eps, ratio = sympy.Symbol("eps", positive=True), sympy.Symbol("ratio", nonnegative=True)
    mean_square = ratio / (1 + ratio)  # of z: any number in [0, 1)
    stretch = sympy.sqrt(sympy.factor(eps / (1 - mean_square)))
    # x = stretch·z has mean 0 if z has, so LayerNorm and RMSNorm both only divide it.
    divisor = sympy.sqrt(sympy.factor(stretch**2 * mean_square + eps))
    expect.identity("difference of the factor on z from 1", stretch / divisor, 1)


@check(Evidence.SYMBOLIC)
def test_one_head_obeys_the_cubic(expect):
    """For every d and N, the weights on q + t·u at three evenly spaced t obey the cubic."""
    d, t = sympy.Symbol("d", integer=True, positive=True), sympy.Symbol("t", real=True)
    # With any biases and rotation, a score is a constant plus the key token times some vector.
    q, u, seen = column("q", d), column("u", d), column("seen", d)
    expect.identity("score less its line in t", (q + t * u).T * seen, q.T * seen + t * u.T * seen)
    # So the scores are evenly spaced too. The other tokens weigh as much as one of some score,
    # which we subtract from all, as the softmax allows.
    middle, step = sympy.symbols("middle step", real=True)
    a, b, c = (definition.average([middle + k * step, 0], [1, 0], sympy.exp) for k in (1, 0, -1))
    expect.identity("difference", a * c - b**2, 2 * a * b * c - b**2 * (a + c))


@check(Evidence.PROPERTY, headline="error", reference_only=True)
@pytest.mark.parametrize("kind", LAYERS)
def test_layers_are_recovered(expect, draw, kind):
    """From float32 answers the reference finds H, and predicts the attention's output to 1e-3."""
    attend, X = random_attention(draw, *LAYERS[kind]), draw.normal(8, LENGTH, D)
    found = learn(draw, attend, *LAYERS[kind])
    expect.equal("heads", found.layer.num_heads, HEADS)
    expect.at_most("error", relative_error(found(X) - X, attend(X)), TOLERANCE)


@check(Evidence.PROPERTY, reference_only=True)
@pytest.mark.parametrize("mismatch", MISMATCHES)
def test_other_layers_are_refused(expect, draw, mismatch):
    """The reference refuses a layer that is not as it was told, and names the cause.

    The message must name none of the other four causes, so a list of every suspect fails.
    """
    cause, truth, told = MISMATCHES[mismatch]
    attend, message = random_attention(draw, "rms", **{"frequencies": ROPE} | truth), ""
    try:
        learn(draw, attend, "rms", ROPE, **told)
    except (NotConverged, NotIdentifiable, PrecisionLost) as refusal:
        message = str(refusal)
    named = [words for words, _, _ in MISMATCHES.values() if words in message]
    expect.equal("the cause is named", named == [cause], True)
