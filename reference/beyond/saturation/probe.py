"""g(u, q) = F([q + u; q]) − q·V = Σ_h (u·v_h)·σ(uᵀW_h q), which every step measures."""

import numpy as np

from attention_claims.contract import Array, NotIdentifiable, Oracle, PrecisionLost

from ...arithmetic import batches

EPS = 2.0**-52

HUGE = 2.0**100
"""A length of u at which every sigmoid is a step."""

LOPSIDED = 2.0**30
"""Moving this factor from q to u keeps the scores, and takes q·V and qᵀWq out of the rounding."""

NOISE = 64 * EPS
"""Answers that differ by less than this share of their usual size count as equal."""


class Retry(Exception):
    """This attempt has failed. Another, on other random vectors, may not."""


def unit_rows(rng: np.random.Generator, count: int, width: int) -> Array:
    rows = rng.standard_normal((count, width))
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def basis_from(first: Array, rng: np.random.Generator) -> Array:
    """Random orthonormal rows, of which the first lies along `first`, up to its sign."""
    columns = np.column_stack([first, rng.standard_normal((len(first), len(first) - 1))])
    return np.asarray(np.linalg.qr(columns)[0].T)


class Probe:
    """Measures g. With a query bias, q has a last entry z, and the score is uᵀ(Wq + z·c).

    Attributes:
        size: The usual size of g for a unit u.
        constant: F([0]), which value and output biases add to every answer.
    """

    def __init__(self, oracle: Oracle, rng: np.random.Generator, may_have_biases: bool) -> None:
        if oracle.d < 2:
            raise NotIdentifiable("at d = 1 all W are proportional: use learn_multi_head")
        if oracle.tolerance or (oracle.digits or 16) < 16:
            raise PrecisionLost("saturation needs answers that are exact to float64")
        self._oracle, self.d, self.width = oracle, oracle.d, oracle.d
        self.constant = self.ask(np.zeros((1, 1, self.d)))[0] if may_have_biases else 0.0
        self._require_linear_values(rng)
        self.V = (self.ask(LOPSIDED * np.eye(self.d)[:, None]) - self.constant) / LOPSIDED

        U = unit_rows(rng, 24, self.d)
        self.size = float(
            abs(self.steps(U, unit_rows(rng, 24, self.d))).max() + abs(U @ self.V).max()
        )
        # At q = 0 every weight is ½, unless there is a query bias.
        if may_have_biases and abs(self.steps(U, 0 * U) - U @ self.V / 2).max() > NOISE * self.size:
            self.width += 1

    def __call__(self, U: Array, Q: Array, copies: int = 1) -> Array:
        """g for each row of U, with the same row of Q or with its only one."""
        U, Q = np.atleast_2d(U, Q)
        z = Q[:, self.d :] if self.width > self.d else np.full((len(Q), 1), LOPSIDED)
        Q = Q[:, : self.d] / z  # g(u, (q, z)) = g(z·u, q/z)/z
        X = np.empty((max(len(U), len(Q)), 1 + copies, self.d))
        np.multiply(z, U, out=X[:, 0])  # in place: at a large d, copies take most of the time
        X[:, 0] += Q
        X[:, 1:] = Q[:, None]
        return np.asarray((self.ask(X) - self.constant - Q @ self.V) / z[:, 0])

    def steps(self, U: Array, Q: Array) -> Array:
        """g with every sigmoid saturated: the sum of u·v_h over the heads that score above 0."""
        return self(HUGE * U, Q) / HUGE

    def ask(self, X: Array) -> Array:
        answers = [self._oracle(batch) for batch in batches(X)]
        return np.concatenate(answers, dtype=np.float64, casting="unsafe")

    def _require_linear_values(self, rng: np.random.Generator) -> None:
        """Name the commonest causes of failure at once, from a few short queries."""
        X = rng.standard_normal((8, 2, self.d))
        pairs, repeated = self.ask(X), self.ask(X)
        first, second, both = (self.ask(x[:, None]) for x in (X[:, 0], X[:, 1], X.sum(axis=1)))
        size = max(abs(pairs).max(), abs(both).max())
        if abs(pairs - repeated).max() > 1000 * EPS * size:
            raise NotIdentifiable("a repeated query got another answer: is dropout still on?")
        misfit = abs(first + second - both - self.constant).max()
        if misfit > 0.02 * size:
            raise NotIdentifiable(
                "the answers to one token are not linear in it, so this is not attention alone: "
                "is there a bias, a normalisation or an MLP?"
            )
        if misfit > 1000 * EPS * size:
            raise PrecisionLost(
                f"the answers have about {-np.log10(misfit / size):.0f} digits, but saturation "
                "needs all of float64's"
            )
