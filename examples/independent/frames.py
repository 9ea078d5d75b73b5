"""Random orthonormal frames to probe along. The vectors are the rows."""

import numpy as np


def random_frame(d: int, rng: np.random.Generator) -> np.ndarray:
    frame, triangle = np.linalg.qr(rng.standard_normal((d, d)))
    # QR's sign convention would bias the directions.
    return (frame * np.sign(np.diag(triangle))).T


def frame_around(v: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A frame whose every vector u has u·v = ‖v‖/√d, so that none is blind to v."""
    frame = random_frame(len(v), rng)
    direction = v / np.linalg.norm(v)
    diagonal = frame.sum(axis=0) / np.sqrt(len(v))
    if diagonal @ direction > 0:
        # Start from the far side, so that the mirror's normal does not cancel.
        frame, diagonal = -frame, -diagonal
    normal = (diagonal - direction) / np.linalg.norm(diagonal - direction)
    return frame - 2 * np.outer(frame @ normal, normal)
