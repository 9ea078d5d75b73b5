"""The decorator `theorem`, which makes a claim's checks from one statement of it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pytest

from attention_claims.contract.functions import Function, row_of
from attention_claims.harness.checking.allowances import ALLOWANCES
from attention_claims.harness.checking.terms import Allowance
from attention_claims.harness.claim import Check, Claim, first_paragraph, name_of
from attention_claims.harness.theorems.dice import Dice
from attention_claims.harness.theorems.given import Given, Unmet
from attention_claims.harness.theorems.sources import (
    PRECISE,
    RELIABLE,
    SOURCES,
    STEEP,
    TYPICAL,
    Source,
    Stage,
)
from attention_claims.harness.theorems.trial import Body, Trials
from attention_claims.results.records import Settings

REHEARSALS = 200


@dataclass(frozen=True)
class Theorem:
    """A body, the function that it judges, and what rounding and luck may cost that function."""

    body: Body
    row: Function | None
    allowance: Allowance

    @property
    def sources(self) -> list[Source]:
        allowance = self.allowance
        applies = {
            STEEP: allowance.fits or allowance.steep,
            PRECISE: allowance.digits_lost is not None,
            RELIABLE: self.row,
        }
        return [s for s in SOURCES if applies.get(s, True) and s.name not in allowance.skips]

    def outside(self, claim: Claim, settings: Settings) -> str | None:
        """Why the theorem promises nothing at these settings, if so. No function is called."""
        try:
            given = self.rehearse(Stage(claim, settings, self.allowance, TYPICAL))
        except Exception:  # a mistake in the body, which its checks report
            return None
        return given.outside or given.unmet

    def rehearse(self, stage: Stage) -> Given:
        """Run the body up to its call, until the hypotheses are met. Returns the latest choices."""
        rng = Dice(0)
        for _ in range(REHEARSALS):
            given = Given(stage, rng, {})
            try:
                Trials(self.body, self.row, None).attempt(given)
            except Unmet as reason:
                given.unmet = str(reason)
            if given.outside or not given.unmet:
                break
        return given


def theorem(
    *,
    judges: str | Function | None = None,
    allowance: Allowance | None = None,
    headline: str | None = None,
) -> Callable[[Body], Callable[..., None]]:
    """State a theorem once, as `test_name(given, learn, expect)`, and get its checks from that.

    The body takes its variables from `given`, calls `learn(model, noise, **keywords)` to get the
    implementation's run, and tells `expect` the promise. Without `judges`, there is no `learn`.

    Args:
        judges: A function of the contract by name, or a `Function` of the claim's own.
        allowance: What rounding and luck may cost a function of your own.
        headline: The observation to show in the summary table, by the start of its name.
    """
    row = None if judges is None else row_of(judges)
    chosen = allowance or ALLOWANCES.get(row.name if row else "", Allowance())

    def mark(body: Body) -> Callable[..., None]:
        wanted = ["given", *["learn"] * bool(row), "expect"]
        if list(inspect.signature(body).parameters) != wanted:
            raise ValueError(f"{body.__name__} must take ({', '.join(wanted)})")
        stated = Theorem(body, row, chosen)

        def test(source: Source, derived: Any) -> None:
            derived.run(source)

        pytest.mark.parametrize("source", stated.sources, ids=lambda source: source.name)(test)
        whole = Check(name_of(body), first_paragraph(body), TYPICAL.evidence, row, theorem=stated)
        test.__name__, test.__doc__ = body.__name__, body.__doc__
        test.__dict__["claims_checks"] = [
            replace(
                whole,
                name=f"{whole.name}[{source.name}]",
                statement=f"{whole.statement} {source.statement}.",
                evidence=source.evidence,
                precise=source is PRECISE,
                uses_settings=source.numbers == "settings",
                headline=(headline or "") if source is TYPICAL else None,
            )
            for source in stated.sources
        ]
        return test

    return mark
