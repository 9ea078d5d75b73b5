"""The `search` fixture: Hypothesis looks for a counterexample, from the run's seed."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any
from unittest.mock import patch

import hypothesis
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants
from hypothesis.strategies import SearchStrategy

from attention_claims.harness.checking.expect import Expect
from attention_claims.harness.outcomes import Errored, Outcome
from attention_claims.results.numbers import decimal

FOUND = "counterexamples found"

SHRINK_SECONDS = 3
"""A failing implementation may be slow, and a smaller counterexample is only a convenience."""


class _Enough(BaseException):
    """Stops Hypothesis, which would treat any ordinary exception as another failure."""


def _without_local_constants() -> AbstractContextManager[object]:
    """Hypothesis also draws the constants of whichever local modules are imported.

    The seed alone would then not fix the examples. It has no setting for this.
    """
    if not hasattr(providers, "_get_local_constants"):  # it is private, and may go
        return nullcontext()
    none = Constants()
    providers.CONSTANTS_CACHE.cache.clear()
    return patch.object(providers, "_get_local_constants", lambda: none)


class Search:
    """Use as a decorator: `@search(strategy)` runs the property below it at once."""

    def __init__(self, expect: Expect, seed: int, examples: int) -> None:
        self._expect, self._seed, self._examples = expect, seed, examples

    def __call__(self, strategy: SearchStrategy[Any]) -> Callable[[Callable[[Any], None]], None]:
        return lambda holds: self._run(strategy, holds)

    def _run(self, strategy: SearchStrategy[Any], holds: Callable[[Any], None]) -> None:
        failures: list[tuple[float, Any]] = []

        @hypothesis.seed(self._seed)
        @hypothesis.settings(
            max_examples=self._examples,
            database=None,
            deadline=None,
            derandomize=False,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
            report_multiple_bugs=False,
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(strategy)
        def attempt(example: Any) -> None:
            if failures and time.monotonic() > failures[0][0] + SHRINK_SECONDS:
                raise _Enough
            try:
                holds(example)
            except Outcome:
                failures.append((time.monotonic(), example))
                raise

        before = self._expect.comparisons
        with self._expect.unrecorded(), _without_local_constants():
            with suppress(Outcome, _Enough, hypothesis.errors.Flaky):
                attempt()
            if failures:
                holds(failures[-1][1])  # once more, so that the report is about this example
        if self._expect.comparisons == before:
            raise Errored("the search compared nothing")
        with self._expect.about("it did not fail when repeated: is state kept between calls?"):
            self._expect.equal(FOUND, min(len(failures), 1), 0)
        # So that the gate knows what a counterexample would have been.
        self._expect.observations[FOUND].bounds = sorted(
            self._expect.unrecorded_bounds, key=decimal
        )
