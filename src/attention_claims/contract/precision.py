"""Sharing mpmath's and python-flint's precisions, which are global, between threads.

A block at mpmath's precision runs callers' code, which may wait for other threads, so it cannot
hold a lock. Instead the precision never falls while another thread is inside a block: each gets at
least the digits that it asked for. The main thread, when it is alone, gets exactly those.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import mpmath


class _SharedPrecision:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open_blocks: list[threading.Thread] = []
        self._outside = 0  # the precision to go back to after the last block

    @contextmanager
    def block(self, bits: int | None) -> Iterator[None]:
        me, mp = threading.current_thread(), mpmath.mp
        with self._lock:
            before = mp.prec
            if not self._open_blocks:
                self._outside = before
            self._open_blocks.append(me)
            if me is threading.main_thread() and self._is_alone(me):
                mp.prec = bits or before
            else:  # other threads may be counting on the caller's own setting
                mp.prec = max(bits or 0, before, self._outside)
        try:
            yield
        finally:
            with self._lock:
                self._open_blocks.remove(me)
                if not self._open_blocks:
                    mp.prec = self._outside
                else:
                    mp.prec = before if self._is_alone(me) else max(before, mp.prec)

    def _is_alone(self, me: threading.Thread) -> bool:
        return all(thread is me for thread in self._open_blocks)


_shared, _flint_lock = _SharedPrecision(), threading.RLock()
_NO_SETTING = nullcontext()


def precision(digits: int | None) -> AbstractContextManager[object]:
    """Set mpmath's precision for a block. `None` stands for float64, which needs no setting."""
    return _NO_SETTING if digits is None else _shared.block(mpmath.libmp.dps_to_prec(digits))


def current_precision() -> AbstractContextManager[object]:
    """Keep mpmath's precision from falling during a block."""
    return _shared.block(None)


@contextmanager
def ball_precision(bits: int) -> Iterator[None]:
    """Set python-flint's precision. Threads take turns, so the block must not call an oracle."""
    from flint import ctx  # most learners never need it

    with _flint_lock, ctx.workprec(bits):
        yield
