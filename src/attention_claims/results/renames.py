"""Our own renames since release 0.1, so that a baseline from then still finds each figure."""

FIGURES = {
    "residue": "difference",
    "upper limit at C = 1.5": "upper limit at C = 1.5, less the lower one at 3.5",
}
"""The start of a figure's name, then and now."""


def current_name(figure: str) -> str:
    for then, now in FIGURES.items():
        if figure.startswith(then):
            return now + figure.removeprefix(then)
    return figure
