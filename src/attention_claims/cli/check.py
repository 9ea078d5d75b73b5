"""`attention-claims check`: run the installed claims from any folder."""

import argparse
import hashlib
import os
import tempfile
from importlib import import_module
from pathlib import Path

import pytest

from attention_claims.harness import plugin
from attention_claims.harness.catalogue import INSTALLED
from attention_claims.harness.plugin.options import INSTALLED_INI
from attention_claims.harness.running.loading import TEXTBOOK
from attention_claims.results.environment import cache_folder


def main(words: list[str]) -> int:
    if words[:1] in (["-h"], ["--help"]):
        _help().print_help()
        return 0
    folder = str(Path(import_module(INSTALLED).__path__[0]).resolve())
    ini = str(Path(__file__).with_name(INSTALLED_INI))
    arguments = [folder, "-c", ini, "--rootdir", folder, "--confcutdir", folder]
    arguments += ["-o", f"cache_dir={_cache_folder()}"]
    words = [f"--claims-impl={TEXTBOOK}" if word == "--textbook" else word for word in words]
    if words and not words[0].startswith("-"):
        words = [f"--claims-impl={words[0]}", *words[1:]]
    if os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        arguments += ["-p", plugin.__name__]

    # Hypothesis would leave a cache in the user's folder.
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as environment:
        environment.setenv("HYPOTHESIS_STORAGE_DIRECTORY", scratch)
        environment.setenv("PYTEST_ADDOPTS", "")
        return int(pytest.main([*arguments, *words], plugins=[_OnlyTheClaims()]))


def _cache_folder() -> Path:
    """Where pytest keeps what --lf needs, for runs from this folder, without cluttering it."""
    return cache_folder("pytest") / hashlib.sha256(os.fsencode(Path.cwd())).hexdigest()[:16]


class _OnlyTheClaims:
    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        """pytest would take a misplaced IMPL for a test file, and judge the reference instead."""
        if stray := config.args[1:]:
            raise pytest.UsageError(
                f"{stray[0]} must come first: attention-claims check IMPL [options]"
            )


def _help() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="attention-claims check",
        usage="%(prog)s [IMPL] [options]",
        description="Run the claims. pytest's own options, such as -v, -x and -k, work too.",
    )
    parser.add_argument("IMPL", nargs="?", help="mine.py, pkg.mod or pkg.mod:obj")
    parser.add_argument("--textbook", action="store_true", help="judge the unguarded procedures")
    plugin.add_options(parser.add_argument)
    return parser
