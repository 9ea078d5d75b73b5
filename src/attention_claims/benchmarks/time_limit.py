"""Ending a call that hangs, in the process that times it."""

import faulthandler
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

GRACE_SECONDS = 5


@dataclass
class TimeLimit:
    """`stderr` is a file descriptor that pytest does not capture. `expired` names what hung."""

    seconds: float
    stderr: int
    expired: set[str] = field(default_factory=set)

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        """Fail the case at the limit. If the call cannot be interrupted, end the whole process."""

        def expire(*_: object) -> None:
            self.expired.add(name)
            pytest.fail(f"{name} timed out after {self.seconds:g} s (see --claims-timeout)")

        before = signal.signal(signal.SIGALRM, expire)
        signal.setitimer(signal.ITIMER_REAL, self.seconds)
        faulthandler.dump_traceback_later(self.seconds + GRACE_SECONDS, exit=True, file=self.stderr)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            faulthandler.cancel_dump_traceback_later()
            signal.signal(signal.SIGALRM, before)
