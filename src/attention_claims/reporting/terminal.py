"""Tables and wrapped text as lines for a terminal. Nothing in the text is read as markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from attention_claims.results.text import plain

WIDTH = 100


def text(words: str, style: str = "") -> Text:
    return Text(plain(words), style=style)


def table(header: Sequence[str], rows: Iterable[Sequence[Text | str]], fixed: int = 0) -> Table:
    """The first `fixed` columns are never wrapped. With blank titles there is no header."""
    columns = (Column(text(t), overflow="fold", no_wrap=k < fixed) for k, t in enumerate(header))
    result = Table(*columns, box=None, pad_edge=False, show_header=any(header))
    for row in rows:
        result.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    return result


def lines(parts: Iterable[RenderableType], colour: bool = False) -> list[str]:
    console = Console(
        width=WIDTH,
        color_system="standard" if colour else None,
        force_terminal=colour,
        force_jupyter=False,
        legacy_windows=False,
    )
    with console.capture() as captured:
        for part in parts:
            console.print(part)
    return [line.rstrip() for line in captured.get().splitlines()]


def table_lines(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return lines([table(header, rows)])
