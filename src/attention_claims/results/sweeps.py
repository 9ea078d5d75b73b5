"""The record of one claim run across the values of one setting. Its fields are the JSON's keys."""

from msgspec import Struct

from attention_claims.results.records import FORMAT, ClaimResult, Observation
from attention_claims.results.verdicts import FAILING


class Point(Struct, kw_only=True):
    """`outside` says why the value is outside the hypotheses, if it is."""

    value: int | float
    outside: str | None
    result: ClaimResult

    @property
    def fails(self) -> bool:
        return self.result.verdict in FAILING and not self.outside

    @property
    def worst(self) -> dict[str, Observation]:
        """By name, the comparison of numbers that failed or came nearest to failing."""
        observed = (o for check in self.result.checks for o in check.observations)
        compared = [o for o in observed if o.was_compared and not isinstance(o.bound, bool)]
        return {o.name: o for o in sorted(compared, key=lambda o: o.severity)}


class ClaimSweep(Struct, kw_only=True):
    format: int = FORMAT
    claim: str
    setting: str
    implementation: str
    seed: int
    profile: str
    rows: list[Point]

    def figures(self) -> list[str]:
        """The names of what was compared, the most telling first."""
        by_point = [point.worst for point in self.rows]
        headlines = {p.result.headline.name for p in self.rows if p.result.headline}

        def interest(name: str) -> tuple[bool, bool, bool, int]:
            seen = [worst[name] for worst in by_point if name in worst]
            varies = len({(o.value, o.bound) for o in seen}) > 1
            return varies, not all(o.passed for o in seen), name in headlines, len(seen)

        return sorted(
            sorted({name for worst in by_point for name in worst}), key=interest, reverse=True
        )
