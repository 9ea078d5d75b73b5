"""True models that answer a column of probes quickly.

The d² probes of a head cost the plain oracle d⁴, which would put the sizes where a learner's own d³
rules out of reach. Probes mostly come in batches that share their last token, and so its key.
"""

from dataclasses import replace

import numpy as np

from attention_claims.contract import Array
from attention_claims.harness.instances.instance import Instance
from attention_claims.harness.truth.models import Attention, BatchFunction, Transformer


def with_quick_oracle(instance: Instance) -> Instance:
    """The same problem. Its answers differ by rounding alone."""
    model = instance.model
    if model is None or instance.digits:
        return instance
    if isinstance(model, Attention):
        return replace(instance, model=_QuickAttention(model.W, model.v))
    return replace(instance, model=_QuickTransformer(model.W, model.A, model.w))


class _QuickAttention(Attention):
    def function(self, digits: int | None = None) -> BatchFunction:
        plain, A = super().function(digits), self.v[:, :, None]
        return lambda X: _outputs(self.W, A, X)[:, 0] if _is_column(X, digits) else plain(X)


class _QuickTransformer(Transformer):
    def function(self, digits: int | None = None) -> BatchFunction:
        plain = super().function(digits)

        def quick(X: Array) -> Array:
            return np.asarray(np.maximum(_outputs(self.W, self.A, X), 0) @ self.w)

        return lambda X: quick(X) if _is_column(X, digits) else plain(X)


def _is_column(X: Array, digits: int | None) -> bool:
    return digits is None and bool((X[:, -1] == X[0, -1]).all())


def _outputs(W: Array, A: Array, X: Array) -> Array:
    tokens, (batch, length, _) = X.reshape(-1, X.shape[-1]), X.shape
    scores = ((W @ X[0, -1]) @ tokens.T).reshape(len(W), batch, length)
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    weights /= weights.sum(axis=2, keepdims=True)
    return np.asarray(np.einsum("hbn,hbnm->bm", weights, (tokens @ A).reshape(*scores.shape, -1)))
