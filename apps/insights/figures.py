"""What a report holds."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, kw_only=True)
class Counts:
    actions: int = 0
    prompts: int = 0

    @property
    def prompts_per_100(self) -> float | None:
        return round(100 * self.prompts / self.actions, 2) if self.actions else None


@dataclass(frozen=True, kw_only=True)
class Waits:
    decisions: int = 0
    median_seconds: float | None = None
    p90_seconds: float | None = None


@dataclass(frozen=True)
class Day:
    date: date
    counts: Counts
    waits: Waits


@dataclass(frozen=True, kw_only=True)
class ToolCounts(Counts):
    agent_id: str
    tool: str
    approved_unedited: int


@dataclass(frozen=True, kw_only=True)
class Report:
    days: int
    agent_id: str | None
    counts: Counts
    previous: Counts
    waits: Waits
    daily: list[Day]
    tools: list[ToolCounts]
