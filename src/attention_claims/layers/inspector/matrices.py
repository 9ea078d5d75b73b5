"""Which one of the four matrices differs: each is fitted while the other three stay as expected."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.linalg import norm
from scipy.optimize import linear_sum_assignment

from attention_claims.contract import Array
from attention_claims.layers.callables import UNITS, rounded
from attention_claims.layers.forward import ForwardPass
from attention_claims.layers.inspector.comparison import Comparison
from attention_claims.layers.inspector.expected import ORDINARY, ExpectedLayer, norms
from attention_claims.layers.inspector.inspected import SHORTEST_LIMIT
from attention_claims.layers.inspector.mistake import Mistake, having, listed
from attention_claims.layers.inspector.progress import Progress
from attention_claims.layers.inspector.variant import Variant
from attention_claims.layers.inspector.weight_mistakes import TRANSPOSED

DIRECTIONS = 64
"""Queries cost the square of this, so a wider layer's q, k and v are fitted on a subspace."""

LEFT = 0.01
"""The share of a difference, above rounding, that a fit may leave and still account for it."""


class MatrixFits:
    """The fits only propose what differs. That must then reproduce the outputs on other inputs."""

    def __init__(self, expected: ExpectedLayer, tried: list[Comparison], progress: Progress):
        self.expected, self.layer, self._progress = expected, expected.variant.layer, progress
        self._rng, self._call = tried[0].rng, tried[0].call
        self._batch = max(len(one.X) for one in tried)  # it may refuse a larger one
        count = min(self.layer.d, max(DIRECTIONS, 3 * self.layer.head_size // 2))
        self._span = np.linalg.qr(self._rng.standard_normal((self.layer.d, count)))[0].T

    @cached_property
    def fitted(self) -> dict[str, Array]:
        """Each matrix and its bias, by the names that a layer gives them."""
        with np.errstate(all="ignore"):
            changes = self._in_scores() | self._in_values() | self._in_output()
        return {n: np.nan_to_num(self._own(n) + c, posinf=0, neginf=0) for n, c in changes.items()}

    def tokens(self, size: float) -> Array:
        """Evenly spread over the subspace, and with mean 0, so that a bias leaves no trace."""
        Z = self._rng.standard_normal((len(self._span) + 1, len(self._span)))
        spread = self.expected.token_scale * np.sqrt(self.layer.d * size / ORDINARY)
        return rounded(np.linalg.qr(Z - Z.mean(0))[0] @ self._span * spread, self.expected.dtype)

    def mistakes(self, name: str) -> Iterator[Mistake]:
        """The simple form that is nearest to a matrix's fit, with the old bias or the form's."""
        M, bias = self._own(name), self._own(f"{name}_bias")
        seen = np.eye(M.shape[1]) if name == "o" else self._span.T
        fitted = self.fitted[name] @ seen
        rows = linear_sum_assignment(fitted @ (M @ seen).T, maximize=True)[1]
        forms = {
            f"is {TRANSPOSED}": (M.T, bias),
            "is the identity, so that projection is skipped": (np.eye(*M.shape), 0 * bias),
            f"has its own rows in another order, {listed(rows)}": (M[rows], bias[rows]),
        }
        if name == "o":  # whose columns belong to the heads, as the others' rows do
            order = linear_sum_assignment(fitted.T @ M, maximize=True)[1]
            forms[f"has its own columns in another order, {listed(order)}"] = M[:, order], bias
        for n in "qkvo":
            forms[f"is replaced by the {n} matrix"] = self._own(n), self._own(f"{n}_bias")

        tried = {words: form @ seen for words, (form, _) in forms.items() if form.shape == M.shape}
        best = max(tried, key=lambda w: np.vdot(tried[w], fitted) / (norm(tried[w]) or 1))
        # A second mistake can spoil the fit, so the commonest form is proposed in any case.
        for words in (words for words in tried if words == best or TRANSPOSED in words):
            code, (form, its_bias) = "transposed" if TRANSPOSED in words else "matrix", forms[words]
            if not np.array_equal(form, M):
                yield having(code, f"The {name} matrix {words}.", **{name: form})
            if not np.array_equal(form, M) and not np.array_equal(its_bias, bias):
                said = f"The {name} matrix {words}, and the same goes for its bias."
                yield having(code, said, **{name: form, f"{name}_bias": its_bias})

    def that_account_for(self, failure: Comparison, *endings: str) -> dict[str, Variant]:
        """Each projection that gives this failure's output, once these parts of it are fitted."""
        parts = {name: {name + end: self.fitted[name + end] for end in endings} for name in "qkvo"}
        refits = {name: self.expected.variant.having(**parts[name]) for name in parts}
        return {n: refit for n, refit in refits.items() if _is_near(refit(failure.X), failure)}

    def heads_behind(self, failure: Comparison) -> list[int]:
        """Some heads, though not all, whose columns of o span the whole difference."""
        o, missed = self.layer.o, (failure.output - failure.predicted)[0].T
        sizes = norm(self._solve(o, missed).reshape(self.layer.num_heads, -1), axis=1)
        own = o[:, (large := sizes > sizes.max() / 10).repeat(self.layer.head_size)]
        if large.all() or not large.any():
            return []
        is_near = _is_near(failure.predicted + (own @ self._solve(own, missed)).T, failure)
        return [int(h) for h in np.flatnonzero(large) if is_near]

    def _own(self, name: str) -> Array:
        """A matrix or a bias of the expected layer."""
        value = getattr(self.layer, name)
        return np.zeros(len(getattr(self.layer, name[0]))) if value is None else np.asarray(value)

    def _ask(self, X: Array) -> Array:
        starts = range(0, len(X), self._batch)
        return np.concatenate([self._call(X[start : start + self._batch]) for start in starts])

    def _solve(self, A: Array, B: Array) -> Array:
        """Least squares, which leaves at 0 whatever the function's rounding would drown."""
        gram, noise = A.mT @ A, max(4 * UNITS[self.expected.dtype], 1e-7) ** 2
        ridge = noise * np.einsum("...ii", gram)[..., None, None] / A.shape[-1] + 1e-300
        return np.linalg.solve(gram + ridge * np.eye(A.shape[-1]), A.mT @ B)

    def _changes(self, name: str, X: Array, moves: Array) -> dict[str, Array]:
        """The changes of a projection that move its outputs so. X has mean 0."""
        M = self._solve(X @ self._span.T, moves).T @ self._span
        return {name: M, f"{name}_bias": moves.mean(0)}

    def _in_output(self) -> dict[str, Array]:
        """The output is linear in o."""
        width = len(self.layer.q)
        X = self.expected.tokens(width // 2 + 16, 5, ORDINARY, self._rng)
        heads = self.expected.variant.having(o=np.eye(width), o_bias=None)(X).reshape(-1, width)
        missed = self._ask(X).reshape(len(heads), -1) - heads @ self.layer.o.T - self._own("o_bias")
        M = self._solve(heads - heads.mean(0), missed).T
        return {"o": M, "o_bias": missed.mean(0) - M @ heads.mean(0)}

    def _in_values(self) -> dict[str, Array]:
        """On copies of one token the output is linear in v. Several of them outweigh a sink."""
        X, layer = self.tokens(ORDINARY)[:, None].repeat(SHORTEST_LIMIT, axis=1), self.layer
        o = layer.o.reshape(layer.d, layer.kv_heads, -1, layer.head_size).sum(axis=2)
        missed = (self._ask(X) - layer(X))[:, -1]
        return self._changes("v", X[:, 0], self._solve(o.reshape(layer.d, -1), missed.T).T)

    def _in_scores(self) -> dict[str, Array]:
        """After one key, a query's output shows each head's two weights, and so its score."""
        layer, forward, H = self.layer, ForwardPass(self.layer), self.layer.num_heads
        # Low scores keep both weights far from 0, where their logarithms would lose digits.
        X, odds = np.stack([self.tokens(ORDINARY / 3) for _ in range(2)], axis=1), []
        outputs = forward.share(forward.values(X)) @ layer.o.T.reshape(H, -1, layer.d)
        for query in self._progress.over(range(len(X)), "rows of scores read"):
            pairs, parts = X.copy(), outputs.copy()
            pairs[:, 1], parts[:, :, 1] = X[query, 1], outputs[query, :, 1]
            Y = self._ask(pairs)[:, 1, :, None] - self._own("o_bias")[:, None]
            weights = self._solve(parts.reshape(len(X), 2 * H, -1).mT, Y)[..., 0].clip(1e-4)
            odds.append(np.log(weights[:, ::2] / weights[:, 1::2]))

        Q = forward.queries(X)[:, :, 1].swapaxes(0, 1)
        K = forward.share(forward.keys(X))[:, :, 0].swapaxes(0, 1)
        missed = np.transpose(odds, (2, 0, 1)) - forward.cap(forward.scores(Q, K))
        # Centring over the keys removes the query's score on itself.
        missed = (missed - missed.mean(axis=2, keepdims=True)) / layer.score_scale
        turn = forward.rotate(np.eye(layer.head_size)[:, None, None].repeat(2, axis=2))[:, 0, 1]
        in_q = self._solve(K - K.mean(axis=1, keepdims=True), missed.mT).mT @ turn.T
        in_k = self._solve(*(M.reshape(layer.kv_heads, -1, M.shape[2]) for M in (Q, missed))).mT
        changes: dict[str, Array] = {}
        for name, tokens, change in (("q", X[:, 1], in_q), ("k", X[:, 0], in_k)):
            own = forward.split(tokens[None] @ self._own(name).T + self._own(f"{name}_bias"))
            gains = getattr(layer, f"{name}_norm")
            stretch = 1 if gains is None else forward.normalise(own, gains) / own
            changes |= self._changes(name, tokens, forward.merge(change[None] / stretch)[0])
        return changes


def _is_near(predicted: Array, failure: Comparison) -> bool:
    allowed = failure.tolerance + LEFT * failure.errors.max()
    return failure.is_gross and bool((norms(predicted - failure.output) <= allowed).all())
