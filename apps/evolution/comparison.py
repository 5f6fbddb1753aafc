"""The current version and a candidate on the same cases. Pure functions."""

from dataclasses import dataclass
from typing import Any, TypedDict


class Outcome(TypedDict):
    # None for a case that needs the network, which no trial has.
    passed: bool | None
    got: Any
    error: str


class Row(TypedDict):
    input: Any
    expected: Any
    is_held_out: bool
    before: Outcome
    after: Outcome


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]

    def _that(self, before: bool, after: bool) -> list[Row]:
        wanted = (before, after)
        return [r for r in self.rows if (r["before"]["passed"], r["after"]["passed"]) == wanted]

    @property
    def fixed(self) -> list[Row]:
        return self._that(False, True)

    @property
    def broken(self) -> list[Row]:
        # Or a candidate could get round a case by reaching for the network.
        return [r for r in self.rows if r["before"]["passed"] and not r["after"]["passed"]]

    @property
    def still_failing(self) -> list[Row]:
        return [r for r in self.rows if r["before"]["passed"] is False and not r["after"]["passed"]]

    @property
    def still_passing(self) -> list[Row]:
        return self._that(True, True)

    @property
    def skipped(self) -> list[Row]:
        return [row for row in self.rows if row["before"]["passed"] is None]

    @property
    def held_out(self) -> "Comparison":
        return Comparison([row for row in self.rows if row["is_held_out"]])

    @property
    def score(self) -> float | None:
        tried = len(self.rows) - len(self.skipped)
        return (len(self.fixed) + len(self.still_passing)) / tried if tried else None

    @property
    def refusal(self) -> str:
        if self.broken:
            passing = len(self.broken) + len(self.still_passing)
            share = f"{len(self.broken)} of the {passing}"
            return f"It fails {share} cases that the current version passes."
        if self.still_failing and not self.fixed:
            failing = len(self.still_failing)
            return f"It fixes none of the {failing} cases that the current version fails."
        return ""
