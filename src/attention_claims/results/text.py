"""Keeping other people's text from acting as anything but text."""


def plain(text: str) -> str:
    """The text with control characters spelled out, so that a terminal or XML cannot obey them."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
