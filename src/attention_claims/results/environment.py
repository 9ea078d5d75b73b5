"""Where a run is made: what results say of it, which identifies no machine, and its cache."""

import os
import platform
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

PACKAGES = ("attention-claims", "numpy", "scipy", "mpmath", "python-flint", "sympy", "cvxpy")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def machine() -> str:
    return f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"


def cache_folder(purpose: str) -> Path:
    given = os.environ.get("ATTENTION_CLAIMS_CACHE")
    # pytest and Coq would each read a relative path from a folder of their own.
    return Path(given or user_cache_path("attention-claims")).expanduser().absolute() / purpose
