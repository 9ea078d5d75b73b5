"""Step 6: each head's Q and K, from a skeleton of its scores.

A head's table has rank r. So a core of a few more than r keys and queries fixes its coordinates.
Any other key is then known from its scores with the core's queries, and likewise any other query.
"""

import numpy as np

from attention_claims.contract import Array

from . import guards
from .algebra import least_squares
from .model import rotated
from .probe import Probe
from .rotation import at_gaps, choose_gaps, factor
from .tables import Tables, tables_for


def read_scores(probe: Probe, V: Array, out: Array, length: float) -> tuple[Array, Array]:
    """Q and K, as `Attention` holds them."""
    table, r, frequencies = tables_for(probe, V, out, length), V.shape[2], probe.layer.frequencies
    (n, m), lengths = table.block, np.reshape([table.key_length, table.query_length], (2, 1, 1))
    keys, queries = lengths * probe.directions(2, r + max(6, r // 2))
    all_keys, all_queries = lengths * probe.basis(2 * r)
    gaps = choose_gaps(frequencies, table.longest_gap, m, probe.every_token)

    core = table(keys, queries, gaps)
    fits = [factor(tables, gaps, frequencies, r, probe.rng) for tables in core]
    A, B, misfits = map(np.array, zip(*fits, strict=True))
    guards.require_rotation(core, misfits, probe.layer)

    wide, tall = [table(keys, all_queries)[:, 0]], [table(all_keys, queries)[:, 0].mT]
    known_keys, known_queries = A, B
    if probe.every_token and len(frequencies):
        # A head may show little of itself at any one distance, so one block goes to them all.
        wide += list(table(keys[:n], all_queries, gaps[1:]).swapaxes(0, 1))
        tall += list(table(all_keys, queries[:m], gaps[1:]).swapaxes(0, 1).mT)
        known_keys = np.hstack([A, at_gaps(A[:, :n], np.negative(gaps[1:]), frequencies)])
        known_queries = np.hstack([B, at_gaps(B[:, :m], gaps[1:], frequencies)])
    seen_queries = np.hstack([B, least_squares(known_keys, np.hstack(wide)).mT])
    seen_keys = np.hstack([A, least_squares(known_queries, np.hstack(tall)).mT])
    if len(frequencies):
        seen_keys += _anchor_key(table, keys[:n], A[:, :n], queries, B)

    places = np.concatenate([np.arange(len(keys)), np.arange(len(all_keys))])
    seen_queries = rotated(seen_queries, -table.query_positions(places), frequencies)
    seen_keys = rotated(seen_keys, -table.key_positions(places), frequencies)
    return (
        _affine_map(probe, np.vstack([queries, all_queries]), seen_queries),
        _affine_map(probe, np.vstack([keys, all_keys]), seen_keys),
    )


def _anchor_key(table: Tables, keys: Array, A: Array, queries: Array, B: Array) -> Array:
    """The anchor's key g, which every row of A lacks. Like a key bias, it matters only with RoPE.

    Moving a key away from the anchor turns its row a into R·(a + g) − g, which is linear in g.
    """
    frequencies = table.probe.layer.frequencies
    rounds = -(-max(4, 3 * len(frequencies) // 4) // len(keys))
    distances = np.linspace(1, 0.05, rounds * len(keys)) ** 1.5 * table.longest_gap
    effects, changes = [], []
    for back in distances.astype(int).reshape(-1, rounds).T:
        change = table(keys, queries, back=back)[:, 0] - rotated(A, -back, frequencies) @ B.mT
        changes += list(change.swapaxes(0, 1))
        effects += [rotated(B, distance, frequencies) - B for distance in back]
    return least_squares(np.hstack(effects), np.hstack(changes)[..., None]).mT


def _affine_map(probe: Probe, Z: Array, Y: Array) -> Array:
    """For each head, the matrix with a last row of biases that takes Z nearest to Y."""
    centre, mean = Z.mean(axis=0, keepdims=True), Y.mean(axis=1, keepdims=True)
    M = probe.linear_map(Z - centre, Y - mean)
    return np.hstack([M, mean - centre @ M])
