"""Step 1: undo the norm and the skip connection, so that bare attention is left.

Below, F is bare attention less its offset. A lone token has all the weight, so F([z]) = Σ_h O_hᵀz.
"""

from collections.abc import Callable

import numpy as np
from numpy.linalg import norm

from attention_claims.contract import Array

from .algebra import typical
from .model import Architecture

TOKENS_A_CALL = 2048
FEWEST_DIRECTIONS = 48
"""A narrow layer is cheap, so it gets several bases, and its errors average out."""


class Probe:
    """Asks the oracle about normalised tokens.

    Attributes:
        every_token: Whether the oracle returns more than the last token's output.
        causal: Whether no output is seen to depend on a later token.
        total: Σ_h O_h.
    """

    def __init__(
        self, oracle: Callable[[Array], Array], layer: Architecture, rng: np.random.Generator
    ) -> None:
        self.oracle, self.layer, self.rng = oracle, layer, rng
        first = self.served(np.zeros((1, 2, layer.d)))
        self.every_token, self.offset = first.shape[1] == 2, first[0, -1]
        self.causal, self.total = True, np.zeros((layer.d, layer.d))

    def telling_length(self) -> float:
        """A length at which tokens score about 1, or the greatest at which q + u is in the ball."""
        longest = 0.66 * self.layer.radius
        length = min(longest, np.sqrt(self.layer.d))
        u, q = self.directions(2, 16) / 1.4  # q ± u stays in the ball, and scores are halved
        for _ in range(12):
            alone = self(length * q[:, None])[:, -1]
            up, down = (self(length * np.stack([q + t * u, q], 1))[:, -1] - alone for t in (1, -1))
            if typical(up - down) == 0:  # No token affects another, which a guard will report.
                break
            bend = typical(up + down) / typical(up - down)  # of one head, about tanh(score/2)
            change = 0.3 if bend > 0.7 else np.sqrt(0.2 / max(bend, 0.01))
            if 0.8 < change < 1.25 or (change > 1 and length == longest):
                break
            length = min(longest, change * length)
        return float(length)

    def calibrate(self, length: float) -> None:
        """Measure the mask and F([z]), with tokens as long as q + u."""
        Z = 1.4 * length * self.basis()
        self.total = self.linear_map(Z, self(Z[:, None])[:, 0])
        if self.every_token:
            pairs = Z[:16].reshape(8, 2, -1)
            first, last = norm(self(pairs) - pairs @ self.total, axis=(0, 2))
            self.causal = bool(first < 1e-3 * last)

    def served(self, X: Array) -> Array:
        """The oracle less its skip connection, as (B, N, d), or (B, 1, d) for the last token."""
        step = max(1, TOKENS_A_CALL // X.shape[1])
        answers = [self.oracle(X[i : i + step]) for i in range(0, len(X), step)]
        Y = np.concatenate(answers, dtype=float).reshape(len(X), -1, self.layer.d)
        return Y - X[:, -Y.shape[1] :] if self.layer.skip else Y

    def __call__(self, Z: Array) -> Array:
        return np.asarray(self.served(self.layer.preimage(Z)) - self.offset)

    def gain(self, u: Array, q: Array, copies: int = 1) -> Array:
        """G(u, q) = F([q + u; q; …; q]) − F([q]) = Σ_h a_h·O_hᵀu, where a_h is the first weight."""
        return np.asarray(self(np.stack([q + u, *[q] * copies], axis=1))[:, -1] - q @ self.total)

    def last_two(self, Z: Array) -> tuple[Array, Array]:
        """F of each sequence without its last token, and with it. A causal mask shows both."""
        Y, shows_both = self(Z), self.causal and self.every_token
        return (Y[:, -2] if shows_both else self(Z[:, :-1])[:, -1]), Y[:, -1]

    def directions(self, *shape: int) -> Array:
        """Random unit vectors in the ball's space."""
        Z = self.layer.centred(self.rng.standard_normal((*shape, self.layer.d)))
        return np.asarray(Z / norm(Z, axis=-1, keepdims=True))

    def basis(self, at_least: int = FEWEST_DIRECTIONS) -> Array:
        """The rows of one or more random orthonormal bases of the ball's space."""
        n = self.layer.dimension
        return np.vstack([np.linalg.qr(Z.T)[0].T for Z in self.directions(-(-at_least // n), n)])

    def linear_map(self, Z: Array, Y: Array) -> Array:
        """The least M with Z M ≈ Y, for tokens Z that span the ball's space."""
        gram, identity = Z.T @ Z, np.eye(self.layer.d)
        unseen = identity - self.layer.centred(identity)
        return np.asarray(np.linalg.solve(gram + gram.diagonal().mean() * unseen, Z.T) @ Y)
