"""Drawing a lesson's picture, and the graph of what rests on what. This needs matplotlib."""

import io
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import TopologicalSorter
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from PIL import Image
from scipy.optimize import linear_sum_assignment

from attention_claims.pages.book import Book, below
from attention_claims.pages.lesson import Lesson
from attention_claims.pages.proofs import Standing
from attention_claims.reporting.plotting import COLOURS

_STYLE = {
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 11,
    "legend.frameon": False,
}
_BOX = 0.7
"""The width of a claim in the graph, as a share of its column."""
_FILLS = {
    Standing.PROVED: "#9BDCC4",
    Standing.CONDITIONAL: "#B5DDF5",
    Standing.UNCHECKED: "#DDDDDD",
    Standing.TESTED: "#F7D78C",
}


def picture(lesson: Lesson) -> bytes:
    """A PNG of the picture of a lesson that has been worked."""
    if not lesson.picture:
        raise ValueError("this claim's page has no picture")
    with _canvas(6, 3.4) as figure:
        lesson.namespace["axes"] = figure.subplots()
        lesson.run(lesson.picture)
        return _png(figure)


def graph(book: Book) -> bytes:
    """Each claim stands to the right of those that it rests on."""
    direct = {
        key: [other for other in used if not any(other in below(book.rests_on, k) for k in used)]
        for key, used in book.rests_on.items()
    }
    place = _layout(direct)
    columns, rows = (max(axis) + 1 for axis in zip(*place.values(), strict=True))
    with _canvas(1.75 * columns, 0.46 * rows + 0.5) as figure:
        axes = figure.subplots()
        for key, (x, y) in place.items():
            fill = _FILLS[book.standing(book.entries[key])]
            axes.add_patch(Rectangle((x, y - 0.43), _BOX, 0.86, color=fill, zorder=2))
            axes.text(x + _BOX / 2, y, textwrap.fill(key, 16), ha="center", va="center", size=9.5)
            for left, top in (place[other] for other in direct[key]):
                arrow = {"arrowstyle": "->", "color": "#444444", "shrinkA": 0, "shrinkB": 0}
                if x - left > 1:  # bent, so that it does not seem to start at a box that it crosses
                    arrow["connectionstyle"] = "arc3,rad=0.2"
                axes.annotate("", (x, y), (left + _BOX, top), arrowprops=arrow)
        axes.set(xlim=(0, columns - 1 + _BOX), ylim=(rows - 0.5, -0.5))
        axes.axis("off")
        shown = {book.standing(entry) for entry in book.entries.values()}
        keys = [Patch(fc=fill, label=name) for name, fill in _FILLS.items() if name in shown]
        figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), fontsize=9)
        return _png(figure)


def _layout(direct: dict[str, list[str]]) -> dict[str, tuple[int, float]]:
    """A column and a row for each claim, as near to the rows of its neighbours as there is room."""
    order = list(TopologicalSorter(direct).static_order())
    users = {key: [user for user in direct if key in direct[user]] for key in direct}
    column: dict[str, int] = {}
    for key in order:
        column[key] = max((column[other] + 1 for other in direct[key]), default=0)
    for key in reversed(order):  # an arrow that spans several columns would cross their boxes
        column[key] = min((column[user] - 1 for user in users[key]), default=column[key])

    height = max(Counter(column.values()).values())
    row = {key: height * k / len(direct) for k, key in enumerate(direct)}
    for _ in range(20):
        for x in sorted(set(column.values())):
            keys = [key for key in direct if column[key] == x]
            neighbours = [[row[other] for other in direct[key] + users[key]] for key in keys]
            cost = [[sum((y - n) ** 2 for n in ns) for y in range(height)] for ns in neighbours]
            row |= zip(keys, map(float, linear_sum_assignment(cost)[1]), strict=True)
    return {key: (column[key], row[key] - min(row.values())) for key in direct}


@contextmanager
def _canvas(width: float, height: float) -> Iterator[Any]:
    with matplotlib.style.context(["default", _STYLE]):
        yield Figure(figsize=(width, height), layout="constrained")


def _png(figure: Any) -> bytes:
    """With a palette of 64 colours, which makes the file a third of the size."""
    full, small = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="png", dpi=120, facecolor="white")
    image = Image.open(full).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE)
    image.save(small, "png", optimize=True)
    return small.getvalue()
