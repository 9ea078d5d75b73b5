"""What the report's figures and the plot of a sweep have in common."""

import io
import math
from typing import Any

from matplotlib.figure import Figure

from attention_claims.results.numbers import Stored, decimal

# From Okabe and Ito's palette, which readers with any colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BOUND = {"color": "#444444", "linestyle": "--", "linewidth": 1.2}
LEGEND_WIDTH = 120
"""The characters that fit in one line, where a marker counts as 8."""


def blank() -> Any:
    return Figure(figsize=(9, 3.8), layout="constrained")


def log10(value: Stored) -> float:
    """Works far below what float64 can hold. An exact 0 is left out of a plot."""
    return float(decimal(value).log10()) if decimal(value) else math.nan


def finish(axes: Any, x: str, y: str, title: str = "") -> None:
    axes.set(xlabel=x, ylabel=y, title=title)
    axes.grid(color="#e5e5e5", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def image(canvas: Any, kind: str = "png") -> bytes:
    """The figure, with one legend above all its panels, where it can cover no data."""
    entries = {
        label: handle
        for axes in canvas.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    columns = math.ceil(len(entries) / math.ceil(sum(len(e) + 8 for e in entries) / LEGEND_WIDTH))
    style = {"loc": "outside upper center", "ncols": columns, "frameon": False, "fontsize": 9}
    canvas.legend(entries.values(), entries, **style)
    # The opaque background suits light and dark pages.
    file, metadata = io.BytesIO(), {"Software": None} if kind == "png" else None
    canvas.savefig(file, format=kind, dpi=110, facecolor="white", metadata=metadata)
    return file.getvalue()
