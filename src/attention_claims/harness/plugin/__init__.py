"""The pytest plugin's options. This loads in every pytest run, so it imports nothing heavy.

The claims' conftest.py starts the rest, in `session`.
"""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from attention_claims.harness.checking.check_run import CheckRun

OPTIONS = "impl command dir id set seed profile json baseline markdown save timeout require_proofs"

UNDERSTOOD = pytest.StashKey[bool]()
"""Set by a suite that acts on the options."""

CHECK_RUN: "pytest.StashKey[CheckRun]" = pytest.StashKey()
"""Set on each check that a session has planned."""


class _OnlyOne(argparse.Action):
    """Letting the last one win would drop an implementation in silence."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        if (earlier := getattr(namespace, self.dest)) not in (None, value):
            raise pytest.UsageError(
                f"a run judges one implementation, but got {earlier!r} and {value!r}"
            )
        setattr(namespace, self.dest, value)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser.getgroup("attention-claims").addoption)


def add_options(option: Callable[..., object]) -> None:
    option(
        "--claims-impl",
        metavar="SPEC",
        action=_OnlyOne,
        help="the Python implementation to judge: pkg.mod, mine.py or pkg.mod:obj "
        "(default: the reference)",
    )
    option(
        "--claims-command",
        metavar="CMD",
        action=_OnlyOne,
        help="the program to judge, which speaks JSON Lines on stdin and stdout",
    )
    option(
        "--claims-dir",
        metavar="DIR",
        action="append",
        help="also run the claims in this folder; repeatable",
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
    option(
        "--claims-require-proofs",
        action="store_true",
        default=None,
        help="fail unless Coq has checked the proofs of the selected claims",
    )


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """A check that no session has taken up would only complain of missing fixtures."""
    for item in items:
        is_check = hasattr(getattr(item, "function", None), "claims_checks")
        if is_check and CHECK_RUN not in item.stash:
            raise pytest.UsageError(
                f"{item.path} is a claim: run it with "
                f"`attention-claims check --claims-dir {item.path.parent}`"
            )


def pytest_sessionfinish(session: pytest.Session) -> None:
    """A run that ignored these options must not pass for an audit."""
    config = session.config
    given = [name for name in OPTIONS.split() if config.getoption(f"claims_{name}") is not None]
    if given and not config.stash.get(UNDERSTOOD, False):
        session.exitstatus = pytest.ExitCode.USAGE_ERROR
        if terminal := config.pluginmanager.get_plugin("terminalreporter"):
            terminal.write_line(
                f"\nERROR: --claims-{given[0].replace('_', '-')} was given, "
                "but no claims were collected: "
                "run `attention-claims check` or `pytest claims`",
                red=True,
            )
