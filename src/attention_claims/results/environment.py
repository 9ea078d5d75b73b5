"""Where a run was made, with nothing that identifies the machine."""

import os
import platform
from importlib.metadata import version

PACKAGES = ("attention-claims", "numpy", "scipy", "mpmath", "python-flint", "sympy", "cvxpy")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def machine() -> str:
    return f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
