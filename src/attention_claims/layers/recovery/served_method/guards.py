"""Early refusals, each of which names its cause. What they let pass must still be verified."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.linalg import norm

from attention_claims.contract import Array, NotConverged, NotIdentifiable, PrecisionLost

from .algebra import typical
from .model import Architecture
from .probe import Probe

MAX_HEADS = 24
"""The cubic has about H³/6 coefficients, and fitting them costs the cube of that."""
LEAST_NOISE = 3e-8
"""We ask no more of float64 than of float32, in which it may well keep its constants."""
MOST_NOISE = 1e-4
"""Float32 leaves about 5e-7 of an answer, and float16 about 5e-4."""


@contextmanager
def breakdown_refused() -> Iterator[None]:
    """Answers that fit no attention can overflow the algebra before a guard sees them."""
    try:
        with np.errstate(all="ignore"):
            yield
    except np.linalg.LinAlgError as error:
        raise NotConverged(
            f"no attention layer fits the answers ({error}): perhaps the function is not attention"
        ) from error


def measured_noise(probe: Probe, length: float) -> float:
    """The length of the rounding error in an answer."""
    Z, step = length * probe.directions(2, 16, 2)
    answers = np.array([probe(Z + 3e-3 * k * step)[:, -1] for k in range(5)])
    size = typical(answers)
    if size == 0:
        raise NotIdentifiable("the function is not attention: its output ignores its input")
    if not typical(probe(Z)[:, -1] - answers[0]) <= MOST_NOISE * size:
        raise NotIdentifiable("the function is not deterministic: is dropout on?")
    # A fourth difference leaves nothing of a smooth function, and √70 times its noise.
    noise = typical(np.diff(answers, 4, axis=0)) / np.sqrt(70)
    if not noise <= MOST_NOISE * size:
        raise PrecisionLost(
            f"the answers are uncertain by {noise / size:.0e} of the attention's output, as in "
            "half precision or in a function that is not attention: float32 is needed"
        )
    return max(noise, LEAST_NOISE * size)


def require_norm_undone(probe: Probe, length: float, noise: float) -> float:
    """A lone token's output is linear in the normalised token, be it small or of unit size.

    Returns the noise, raised by any departure from that which is too slight to refuse.
    """
    layer, lengths = probe.layer, length * np.linspace(0.2, 1, 16)[:, None, None]
    small = layer.preimage(lengths * probe.directions(16, 1))
    usual, misfits = probe.rng.standard_normal(small.shape), []
    for X in (small, usual):
        Z = layer.normalised(X)
        misfits.append(typical(probe.served(X) - probe.offset - Z @ probe.total))
        # Noise grows with the token, and a skip connection adds its own rounding.
        allowed = 30 * noise * max(1, typical(Z) / length) + 1e-6 * layer.skip * typical(X)
        if not misfits[-1] <= allowed:
            _refuse_wrong_skip(layer, probe.served(1e4 * usual), 1e4 * usual)
            told = f"{layer.norm!r} with norm_eps = {layer.norm_eps:g}" if layer.norm else "None"
            raise NotIdentifiable(
                "a lone token's output is not linear in the normalised token: the function is "
                f"not attention, or its norm is not {told}"
            )
    return max(noise, misfits[0])


def counted_heads(probe: Probe, u: Array, gains: Array, noise: float) -> int:
    """The dimension that the G(u, q) span above the noise. F([u]) must lie in that span."""
    _, sizes, axes = np.linalg.svd(gains, full_matrices=False)
    H, most = int((sizes > 10 * noise * np.sqrt(len(gains))).sum()), min(MAX_HEADS, len(u) // 2)
    if H == 0:
        raise NotIdentifiable("the function is not attention: no token affects another")
    if most < H:
        raise NotIdentifiable(
            f"the function is not attention, or it has more than {most} heads, the limit at this d"
        )
    missed, of_u = (z - z @ axes[:H].T @ axes[:H] for z in (u @ probe.total, u))
    if not norm(missed) <= 100 * noise:
        if not probe.layer.norm:
            _refuse_wrong_skip(probe.layer, missed, of_u)
        raise NotIdentifiable(
            "the function is not attention alone: part of a lone token's output is in no head"
        )
    return H


def fits_cubic(misfit: float, values: Array, noise: float) -> bool:
    """Whether noise explains the misfit. The cubic's slope in each weight is at most 1."""
    return bool(misfit <= min(1e-2, 3 * noise * norm(np.linalg.pinv(values), axis=0).max()))


def not_bilinear(misfit: float) -> NotIdentifiable:
    return NotIdentifiable(
        f"the weights are off by {misfit:.0e} from any softmax of scores that are linear in the "
        "key: the function has QK-norm or a soft cap, is not attention, or has heads too much "
        "alike to tell apart"
    )


def require_head_size(sizes: Array, layer: Architecture) -> None:
    """Each O_h has rank r. `sizes` holds their singular values, some way beyond the rth."""
    spectrum = np.append(norm(sizes, axis=0)[: layer.dimension] / norm(sizes[:, 0]), 0)
    r = min(layer.head_size, layer.dimension)
    # Noise leaves values near 1e-5, so a fall by 100 to below 1e-4 is the end of the rank.
    falls = (spectrum[:-1] > 100 * spectrum[1:]) & (spectrum[1:] < 1e-4)
    rank = int(falls.argmax()) + 1
    ends_early = rank < r and falls.any() and spectrum[r - 1] < 1e-4
    # Heads that score much alike are still a little mixed, which multiplies the rank.
    ends_late = r < rank < len(falls) and rank % r > 0
    if ends_early or ends_late or spectrum[r] > 0.05:
        seen = f"rank {rank}" if rank < len(falls) else "a higher rank"
        raise NotIdentifiable(
            f"head_size = {layer.head_size} is wrong: the heads' values have {seen}, unless the "
            "function is not attention" + ", or its heads score too much alike" * (rank > r)
        )


def require_rotation(core: Array, misfits: Array, layer: Architecture) -> None:
    """At one distance a table has rank r, and RoPE explains the tables at the others."""
    rest = np.linalg.svd(core[:, 0], compute_uv=False)[:, layer.head_size :]
    noise = np.median(norm(rest, axis=1)) / rest.shape[1]
    if not noise <= 1e-2:  # no model within a tolerance can come of scores that are this far off
        raise NotIdentifiable(
            f"the scores have a rank above head_size = {layer.head_size}: it is wrong, or the "
            "function has a window or a position bias, or is not attention"
        )
    if not np.median(misfits) <= max(100 * noise, 1e-3):
        raise NotIdentifiable(
            "the scores change with distance otherwise than rope_frequencies says: the "
            "frequencies are wrong or missing, or the function has a window or a position bias"
        )


def _refuse_wrong_skip(layer: Architecture, output: Array, X: Array) -> None:
    """Refuse if all that is left of the output is the input, added or taken away in error."""
    if norm(output + X if layer.skip else output - X) < 0.1 * norm(X):
        adds = "does not add" if layer.skip else "adds"
        raise NotIdentifiable(f"skip = {layer.skip} is wrong: the function {adds} its input")
