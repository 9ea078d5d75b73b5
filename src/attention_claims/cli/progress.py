"""A progress bar on stderr."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

LOG_SECONDS = 10


class ProgressBar:
    """Call it with the work done so far. In a log it writes a line now and then, with no bar."""

    def __init__(self, expected: int, how: str = "about", unit: str = "queries") -> None:
        self._goal = " ".join(filter(None, (how, f"{expected:,}", unit)))
        console = Console(stderr=True)
        self._progress = Progress(
            BarColumn(),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not console.is_interactive,
        )
        self._task = self._progress.add_task("", total=expected)
        self._logged = time.monotonic()

    def __call__(self, done: int, remark: str = "") -> None:
        line = f"{done:,} of {self._goal}{remark}"
        self._progress.update(self._task, completed=done, description=line)
        if self._progress.disable and time.monotonic() - self._logged >= LOG_SECONDS:
            self._logged = time.monotonic()
            self._progress.console.out(line, highlight=False)

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._progress.disable:
            self._progress.stop()
