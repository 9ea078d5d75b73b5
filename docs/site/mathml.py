"""Typeset formulas while building, as MathML. A browser then needs no script and no network."""

import re

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator


def from_githubs_marks(app: Sphinx, name: str, source: list[str]) -> None:
    """GitHub writes a formula in a sentence as $`x`$, and MyST as {math}`x`."""
    source[0] = re.sub(r"\$(`[^`]+`)\$", r"{math}\1", source[0])


def inline(writer: HTML5Translator, node: nodes.math) -> None:
    writer.body.append(convert(node.astext()))
    raise nodes.SkipNode


def display(writer: HTML5Translator, node: nodes.math_block) -> None:
    writer.body.append(f'<div class="formula">{convert(node.astext(), display="block")}</div>')
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.connect("source-read", from_githubs_marks)
    app.add_html_math_renderer("mathml", (inline, None), (display, None))
