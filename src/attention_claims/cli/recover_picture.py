"""The picture that `recover --plot` draws."""

import io

import numpy as np

from attention_claims.contract import Array

CORNER = 64
"""The picture shows this many rows and columns of each W."""


def picture(true: Array, found: Array, head: int) -> bytes:
    from matplotlib.figure import Figure

    canvas, image = Figure(figsize=(11, 3.5), layout="constrained"), io.BytesIO()
    canvas.suptitle(f"The top left corner of W for head {head}, the least accurate")
    panels = {"true": true, "recovered": found, "difference": found - true}
    for axes, (title, W) in zip(canvas.subplots(1, 3), panels.items(), strict=True):
        corner = W[:CORNER, :CORNER]
        reach = np.quantile(abs(corner), 0.99)
        canvas.colorbar(axes.imshow(corner, cmap="RdBu_r", vmin=-reach, vmax=reach))
        axes.set(title=title, xlabel="query coordinate", ylabel="key coordinate")
    canvas.savefig(image, format="png", dpi=110, facecolor="white")
    return image.getvalue()
