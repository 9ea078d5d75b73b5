"""A progress bar on stderr, for work that is counted in queries."""

import sys
import time

WIDTH = 30


class ProgressBar:
    """Redraws one line on a terminal. In a log it writes a line now and then."""

    def __init__(self, expected: int, how: str = "about") -> None:
        self._how = how
        self._expected, self._is_live = expected, sys.stderr.isatty()
        self._drawn, self._is_open = time.monotonic(), False

    def __call__(self, queries: int) -> None:
        if time.monotonic() - self._drawn < (0.1 if self._is_live else 10):
            return
        self._drawn, self._is_open = time.monotonic(), self._is_live
        bar = "#" * min(WIDTH, WIDTH * queries // self._expected)
        line = f"[{bar:<{WIDTH}}] {queries:,} of {self._how} {self._expected:,} queries"
        print(line, end="\r" if self._is_live else "\n", file=sys.stderr, flush=True)

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_open:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
