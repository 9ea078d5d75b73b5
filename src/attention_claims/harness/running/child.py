"""A child process that can be timed out, whose output is kept, and that leaves nothing behind."""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from attention_claims.harness.running.polling import Poller

KEPT_OUTPUT = 4000
"""Bytes of a child's latest output that are kept for a report."""

WATCH_SECONDS = 0.05
"""How often the deadline is looked at."""

# Waits for its input to close, which happens even if the harness is killed, then ends the group.
_REAPER = 'read _; kill -s KILL -- "-$0" 2>/dev/null'


class Child:
    """A running command, with its stdin and stdout as pipes."""

    def __init__(self, command: Sequence[str], folder: str, environment: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
        assert self._process.stdin
        assert self._process.stdout
        self.stdin, self.stdout = self._process.stdin, self._process.stdout
        self.poller = Poller(self.stdout)
        self.timed_out = False
        self._output, self.printed = b"", 0
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self._deadline, self._stopped = math.inf, threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()
        self._reaper = None
        if sys.platform != "win32":
            reaper = ["/bin/sh", "-c", _REAPER, str(self._process.pid)]
            self._reaper = subprocess.Popen(reaper, stdin=pipe, start_new_session=True)

    def set_deadline(self, seconds: float) -> None:
        """Kill the child after this long, which ends any read or write that waits."""
        self._output, self.printed = b"", 0
        self._deadline = time.monotonic() + seconds

    def lift_deadline(self) -> None:
        self._deadline = math.inf

    def output(self) -> str:
        """The end of what the child has printed since the last deadline began."""
        time.sleep(0.02)  # lets the listener catch up
        return self._output.decode(errors="replace")

    def ending(self) -> str:
        """How the child ended, once it has closed its end of the pipes."""
        try:
            status = self._process.wait(timeout=2)
        except subprocess.TimeoutExpired:
            return "it closed its input or its output"
        if status < 0:
            return f"the process was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"the process exited with status {status}"

    def stop(self) -> None:
        self._stopped.set()
        self._kill()
        self._process.wait()
        self._listener.join(timeout=1)
        for stream in (self.stdin, self.stdout):
            with suppress(OSError):
                stream.close()
        if self._reaper:
            self._reaper.kill()
            self._reaper.communicate()
            self._reaper = None

    def _watch(self) -> None:
        """One thread serves every deadline, since starting a timer costs more than a small call."""
        while not self._stopped.wait(WATCH_SECONDS):
            if time.monotonic() > self._deadline:
                self.timed_out = True
                self._kill()
                break

    def _kill(self) -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)

    def _listen(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stream:
            while chunk := os.read(stream.fileno(), 1 << 16):
                self._output = (self._output + chunk)[-KEPT_OUTPUT:]
                self.printed += len(chunk)
