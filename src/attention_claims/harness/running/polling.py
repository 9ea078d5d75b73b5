"""Staying awake for the other process's reply: waking an idle core costs more than a small call."""

import os
import select
import sys
import time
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
        self._stream, self._resting_until = stream, 0.0

    def wait(self) -> None:
        start = time.monotonic()
        if sys.platform != "linux" or start < self._resting_until:
            return
        poll, used = select.poll(), time.thread_time()
        poll.register(self._stream, select.POLLIN)
        while not poll.poll(0) and time.monotonic() < start + AWAKE_SECONDS:
            os.sched_yield()
        if time.monotonic() - start > time.thread_time() - used + PREEMPTED_SECONDS:
            self._resting_until = start + REST_SECONDS
