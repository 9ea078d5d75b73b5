"""The pytest plugin's options. This loads in every pytest run, so it imports nothing heavy.

The claims' conftest.py starts the rest, in `session`.
"""

from collections.abc import Callable

import pytest

OPTIONS = "impl command id set seed profile json baseline markdown save timeout"

UNDERSTOOD = pytest.StashKey[bool]()
"""Set by a suite that acts on the options."""


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser.getgroup("attention-claims").addoption)


def add_options(option: Callable[..., object]) -> None:
    option(
        "--claims-impl",
        metavar="SPEC",
        help="the Python implementation to judge: pkg.mod, mine.py or pkg.mod:obj "
        "(default: the reference)",
    )
    option(
        "--claims-command",
        metavar="CMD",
        help="the program to judge, which speaks JSON Lines on stdin and stdout",
    )
    option("--claims-id", metavar="ID", action="append", help="only this claim; repeatable")
    option(
        "--claims-set",
        metavar="NAME=VALUE",
        action="append",
        help="change a size or a constant of the selected claims; repeatable",
    )
    option("--claims-seed", metavar="N", type=int, help="draw other instances (default: 0)")
    option("--claims-profile", metavar="NAME", help="effort: quick, default or thorough")
    option("--claims-json", metavar="FILE", help="write every verdict, value and bound to FILE")
    option("--claims-baseline", metavar="FILE", help="fail only on what is worse than in FILE")
    option("--claims-markdown", metavar="FILE", help="write a summary for a CI job to FILE")
    option("--claims-save", metavar="DIR", help="write each failing instance to a file in DIR")
    option(
        "--claims-timeout",
        metavar="SECONDS",
        type=float,
        help="the limit for one call (default: 60, or 3600 for the reference)",
    )


def pytest_sessionfinish(session: pytest.Session) -> None:
    """A run that ignored these options must not pass for an audit."""
    config = session.config
    given = [name for name in OPTIONS.split() if config.getoption(f"claims_{name}") is not None]
    if given and not config.stash.get(UNDERSTOOD, False):
        session.exitstatus = pytest.ExitCode.USAGE_ERROR
        if terminal := config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write_line(
                f"\nERROR: --claims-{given[0]} was given, but no claims were collected: "
                "run `attention-claims check` or `pytest claims`",
                red=True,
            )
