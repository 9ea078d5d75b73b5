"""Staying awake for the other process's reply: waking an idle core costs more than a small call."""

import os
import select
import sys
import time
from collections import deque
from collections.abc import Callable
from typing import IO

AWAKE_SECONDS = 2e-3
"""Most replies come within this time."""

PREEMPTED_SECONDS = 2e-4
"""A poll that was off its core for this long shows that other work wants the core."""

REST_SECONDS = 0.01
"""How long polling is then left off."""


class Poller:
    """Polls a stream briefly before a read that would block, as long as the core is free."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._resting_until = 0.0
        if sys.platform == "linux":
            self._poll = select.poll()
            self._poll.register(stream, select.POLLIN)

    def wait(self, chores: deque[Callable[[], None]] | None = None) -> None:
        """Do chores, from the left, for as long as there is nothing to read."""
        if sys.platform != "linux":
            return
        while chores and not self._poll.poll(0):
            chores.popleft()()
        start = now = time.monotonic()
        while self._resting_until <= now < start + AWAKE_SECONDS and not self._poll.poll(0):
            os.sched_yield()
            before, now = now, time.monotonic()
            if now - before > PREEMPTED_SECONDS:
                self._resting_until = now + REST_SECONDS
