"""Fixed pieces of work, timed beside each case, that say how fast the machine is just then.

There is one for each thing that a learner's time may go to. Recorded files hold their times, so a
kernel that is changed needs a new name.
"""

from collections.abc import Callable
from time import process_time

import numpy as np

_MATRIX = np.linspace(0, 1, 192 * 192).reshape(192, 192)
_LONG = np.linspace(0, 1, 2**20)
_SHORT = np.linspace(0, 1, 16)
_INTEGER = 3**6000


def _interpreter() -> None:
    for k in range(300):
        sum([k * j for j in range(40)], (_SHORT * k).max())


def _matrix_products() -> None:
    for _ in range(8):
        _MATRIX @ _MATRIX


def _long_arrays() -> None:
    for _ in range(2):
        np.negative(_LONG, out=_LONG).sum()


def _long_integers() -> None:
    for k in range(40):
        _INTEGER * (_INTEGER + k)


KERNELS: dict[str, Callable[[], None]] = {
    "interpreter": _interpreter,
    "matrix products": _matrix_products,
    "long arrays": _long_arrays,
    "long integers": _long_integers,
}


def settle_allocator() -> None:
    """Make a case's time independent of the cases before it.

    glibc maps each large block afresh, page by page, until it has seen one as large freed. It
    learns from blocks of up to 32 MiB.
    """
    np.empty(31 * 2**20, dtype=np.uint8)


def calibrate() -> dict[str, float]:
    """The CPU seconds of each kernel: a few milliseconds."""
    seconds = {}
    for name, kernel in KERNELS.items():
        start = process_time()
        kernel()
        seconds[name] = process_time() - start
    return seconds
