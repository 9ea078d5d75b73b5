"""Formulas are typed once, in Unicode between dollar signs, as in $‖Ŵ − W‖_F ≤ ε_W$.

They read well like that in a docstring and in a terminal. For the web they are turned into TeX.
"""

import re
import unicodedata
from collections.abc import Callable

from attention_claims.reporting.markdown import markdown

# Code comes first, so that a dollar sign inside it starts no formula. Neither does that of "$5".
_CODE_OR_FORMULA = re.compile(
    r"^(?P<fence>```+).*?^(?P=fence)$|`[^`\n]+`"
    r"|^\$\$(?P<display>[^$]+)\$\$$"
    r"|(?<!\\)\$(?P<inline>[^$`\s](?:[^$`]*[^$`\s\\])?)\$(?!\d)",
    re.DOTALL | re.MULTILINE,
)
_SYMBOLS = {
    "−": "-", "·": r"\cdot", "×": r"\times", "±": r"\pm", "≤": r"\le", "≥": r"\ge", "≠": r"\ne",
    "≈": r"\approx", "∈": r"\in", "→": r"\to", "↦": r"\mapsto", "…": r"\dots", "ℝ": r"\mathbb{R}",
    "Σ": r"\sum", "Π": r"\prod", "ε": r"\varepsilon", "λ": r"\lambda", "½": r"\tfrac{1}{2}",
    "⅓": r"\tfrac{1}{3}", "⟨": r"\langle", "⟩": r"\rangle", "⌈": r"\lceil", "⌉": r"\rceil",
    "′": "'", "*": r"\ast", "<": r"\lt", ">": r"\gt",
}  # fmt: skip
_WORDS = "clip|cosh|cos|exp|ln|logit|log|max|mean|min|rank|ReLU|sin|softmax|TF"
_GROUP = r"\([^()]*\)"
_OPERAND = rf"{_GROUP}|[^\s(),]+"


def as_text(words: str) -> str:
    """One line of Markdown, in which only `code` and $formulas$ are anything but text."""
    line, pieces, end = " ".join(words.split()), [], 0
    for found in _CODE_OR_FORMULA.finditer(line):
        pieces += [_escaped(line[end : found.start()]), found[0]]
        end = found.end()
    return "".join([*pieces, _escaped(line[end:])])


def for_the_web(page: str) -> str:
    """With the formulas in TeX, between the marks that hide them from GitHub's Markdown."""
    return _with_formulas(page, lambda f: f"$`{tex(f)}`$", lambda f: f"```math\n{tex(f)}\n```")


def for_a_terminal(page: str) -> str:
    return _with_formulas(page, _escaped, lambda f: f"```\n{f.replace(' and ', '   and   ')}\n```")


def tex(formula: str) -> str:
    """A slash with a space on each side makes a fraction. TeX that was typed as such is kept."""
    if "\\" in formula:
        return formula
    rules: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
        (rf"({_OPERAND}) / ({_OPERAND})", lambda m: rf"\frac{{{_bare(m[1])}}}{{{_bare(m[2])}}}"),
        (r"\(([^()]*\\frac[^()]*)\)", r"\\left(\1\\right)"),
        (rf"√({_GROUP}|\w)", lambda m: rf"\sqrt{{{_bare(m[1])}}}"),
        (rf"([_^])({_GROUP}|\d+(?:\.\d+)?|[A-Za-z]+)", lambda m: f"{m[1]}{{{_bare(m[2])}}}"),
        ("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿ]+", lambda m: f"^{{{unicodedata.normalize('NFKC', m[0])}}}"),
        ("ᵀ", r"^{\\top}"),
        ("(.)\u0302", r"\\hat{\1}"),
        (rf"(?<![A-Za-z])({_WORDS})(?![A-Za-z])", r"\\mathrm{\1}"),
        (r"(\\mathrm\{\w+\}(?:_\{\w+\})?) (?=\w)", r"\1\\,"),
        (r"‖([^‖]*)‖", r"{\\lVert \1\\rVert}"),
        (r"\|([^|]*)\|", r"{\\lvert \1\\rvert}"),
        ("; ", r";\\,"),
        (" and ", r"\\quad\\text{and}\\quad "),
        (r".", lambda m: _symbol(m[0])),
        (r" +(?=[_^}) ,]|$)", ""),
    ]
    formula = unicodedata.normalize("NFD", formula).replace("=\u0338", "≠")
    for pattern, replacement in rules:
        formula = re.sub(pattern, replacement, formula)
    return formula


def _symbol(character: str) -> str:
    name = unicodedata.name(character, "")
    if character not in _SYMBOLS and name.startswith("GREEK"):
        letter = name.split()[-1]
        return f"\\{letter.title() if character.isupper() else letter.lower()} "
    symbol = _SYMBOLS.get(character, character)
    return f"{symbol} " if symbol.startswith("\\") and symbol != character else symbol


def _bare(operand: str) -> str:
    return operand[1:-1] if operand.startswith("(") else operand


def _escaped(words: str) -> str:
    """Unlike `markdown` alone, this keeps the spaces at each end."""
    return markdown(f"({words})")[1:-1]


def _with_formulas(page: str, inline: Callable[[str], str], display: Callable[[str], str]) -> str:
    def replace(found: re.Match[str]) -> str:
        formula = " ".join((found["inline"] or found["display"] or "").split())
        return (inline if found["inline"] else display)(formula) if formula else found[0]

    return _CODE_OR_FORMULA.sub(replace, page)
