"""Step 5: with the O_h known, regression reads every head's weight on every token of a query.

A sequence is [keys; anchor; queries]. The log of a key's weight over the anchor's is the difference
of their scores. So one sequence gives a block of scores, of every head at once. If every token's
output is returned, the queries can be repeated further on, for the same block at other distances.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from attention_claims.contract import Array

from .algebra import least_squares, solved
from .model import by_head
from .probe import TOKENS_A_CALL, Probe

MOST_TOKENS = 24
"""Distinct ones in a sequence. More would save queries, and make the regression less stable."""
DEPTH = 1.6
"""How far the log of a head's low weights may fall as tokens grow. Deeper, they drown."""
LONGER_KEYS = 2.5
"""Than queries, whose values and scores with each other are only a nuisance."""


@dataclass(frozen=True)
class Tables:
    """Call it for tables of scores. Positions are counted from the anchor."""

    probe: Probe
    V: Array
    out: Array
    anchor: Array
    key_length: float
    query_length: float

    @property
    def capacity(self) -> int:
        """The most tokens whose values can be independent, in each head and between heads."""
        layer = self.probe.layer
        return min(layer.head_size, layer.dimension, layer.d // len(self.V))

    @property
    def block(self) -> tuple[int, int]:
        """The keys and the queries in one sequence."""
        most = min(MOST_TOKENS, self.probe.layer.max_length // 4)
        tokens = min(max(3, 2 * self.capacity // 3), most)
        queries = (tokens - 1) // 2 if self.probe.every_token else 1
        return tokens - 1 - queries, queries

    @property
    def longest_gap(self) -> int:
        return self.probe.layer.max_length - sum(self.block) - 1

    def key_positions(self, indices: Array) -> Array:
        return np.asarray(indices % self.block[0] - self.block[0])

    def query_positions(self, indices: Array) -> Array:
        return np.asarray(indices % self.block[1] + 1)

    def __call__(
        self, keys: Array, queries: Array, gaps: Sequence[int] = (0,), back: Array | int = 0
    ) -> Array:
        """Each key's score less the anchor's, as (H, gaps, keys, queries).

        The queries move on by each gap, and the keys of a block move back by `back`.
        """
        if len(gaps) > 1 and not self.probe.every_token:
            return np.hstack([self(keys, queries, [gap], back) for gap in gaps])
        logs = self.log_weights(keys, queries, gaps, back)
        scores = (logs[..., :-1, :] - logs[..., -1:, :]).reshape(*logs.shape[:2], -1, len(queries))
        return np.asarray(scores[:, :, : len(keys)])

    def log_weights(
        self, keys: Array, queries: Array, gaps: Sequence[int] = (0,), back: Array | int = 0
    ) -> Array:
        """As (H, gaps, blocks, a block's keys and then the anchor, queries)."""
        n, m = self.block
        early = np.append(self.key_positions(np.arange(n)) - back, 0)
        late = np.add.outer(gaps, self.query_positions(np.arange(m)))
        blocks = np.insert(_blocks(keys, n), n, self.key_length * self.anchor, axis=1)
        values = self._values(blocks)
        gram = values @ values.mT

        def weights(block: Array) -> Array:
            # Zero fills the gaps, as it has no value. The queries' values are projected out.
            Y = self._outputs(blocks, early, block, late, 0 * block[0])
            own = np.linalg.qr(self._values(block).T).Q
            shared = values @ own
            return solved(gram - shared @ shared.mT, values @ Y - shared @ (own.T @ Y))

        def cramped_weights(query: Array) -> Array:
            # With no room for its value, the query fills the gaps, and is subtracted from all.
            Y = self._outputs(blocks, early, query, late, query[0]) - (query @ self.probe.total).T
            return least_squares(self._values(blocks - query).mT, Y)

        read = cramped_weights if self.capacity < 4 else weights
        table = np.array([read(block) for block in _blocks(queries, m)])
        table = table.reshape(len(table), len(blocks), -1, n + 1, *late.shape)
        table = table.transpose(2, 4, 1, 3, 0, 5)
        table = table.reshape(*table.shape[:4], -1)[..., : len(queries)]
        return np.asarray(np.log(table.clip(1e-12)))  # noise can take a tiny weight below 0

    def _outputs(
        self, blocks: Array, early: Array, queries: Array, late: Array, filler: Array
    ) -> Array:
        """At the queries, as columns, for each block of keys."""
        N, outputs = late.max() - early[0] + 1, []
        for batch in np.array_split(blocks, min(len(blocks), len(blocks) * N // TOKENS_A_CALL + 1)):
            Z = np.tile(filler, (len(batch), N, 1))
            Z[:, early - early[0]], Z[:, late - early[0]] = batch, queries
            outputs.append(self.probe(Z)[:, late.ravel() - late.max() - 1])
        return np.concatenate(outputs).mT

    def _values(self, Z: Array) -> Array:
        """Each O_hᵀz as a row: from (..., N, d) to (..., H·N, d)."""
        values = by_head(Z, self.V) @ self.out
        # Their sum is known better. With it right, errors count only where heads weigh differently.
        missing = np.tensordot(Z, self.probe.total, 1) - values.sum(axis=-3)
        values += missing[..., None, :, :] / len(self.V)
        return np.asarray(values.reshape(*Z.shape[:-2], -1, Z.shape[-1]))


def tables_for(probe: Probe, V: Array, out: Array, length: float) -> Tables:
    """With the longest tokens at which no head saturates, since those give the most digits."""
    count = int(np.clip(probe.layer.head_size, 8, MOST_TOKENS))
    anchor, (keys, queries) = probe.directions(), probe.directions(2, count)
    longest = 0.97 * probe.layer.radius

    def tried(length: float) -> tuple[Tables, Array]:
        table = Tables(probe, V, out, anchor, min(LONGER_KEYS * length, longest), length)
        return table, table.log_weights(table.key_length * keys, length * queries)

    # Biases and RoPE set a level for each position, which no length would change.
    level, length = tried(length / 16)[1], length / 2
    for _ in range(8):
        table, logs = tried(length)
        depth = np.quantile(level - logs, 0.95, axis=(1, 2, 3, 4)).max()
        longer = min(length * np.sqrt(DEPTH / max(depth, DEPTH / 4)), longest)
        if 0.92 < longer / length < 1.08:
            break
        length = longer
    return table


def _blocks(Z: Array, size: int) -> Array:
    """The last block is filled up with tokens from the first."""
    return np.resize(Z, (-(-len(Z) // size), size, Z.shape[1]))
