"""The S-D quality tiers, as a pure function of an agent's record."""

from dataclasses import dataclass
from decimal import Decimal

LEAST_RUNS = 10
LEAST_OBSERVATIONS = 3
UNRATED = "unrated"

# The least score of each, and its multiplier.
_TIERS = (("S", 90, "2"), ("A", 80, "1.5"), ("B", 70, "1"), ("C", 60, "0.5"), ("D", 0, "0"))


@dataclass(frozen=True)
class Record:
    runs: int = 0
    succeeded: int = 0
    timed_runs: int = 0
    median_seconds: float | None = None
    ratings: int = 0
    mean_stars: float | None = None


@dataclass(frozen=True)
class Quality:
    tier: str
    multiplier: Decimal
    score: float | None
    # Each from 0 to 100, or None for too little evidence.
    parts: dict[str, float | None]


def assess(record: Record, *, target_seconds: float) -> Quality:
    success = speed = stars = None
    if record.runs >= LEAST_RUNS:
        success = 100 * record.succeeded / record.runs
    if record.timed_runs >= LEAST_OBSERVATIONS and record.median_seconds is not None:
        speed = 100 * target_seconds / max(record.median_seconds, target_seconds)
    if record.ratings >= LEAST_OBSERVATIONS and record.mean_stars is not None:
        stars = 20 * record.mean_stars
    parts = {"success": success, "response_time": speed, "stars": stars}
    # With full marks for what is missing. Rounded first, so that the score shown gives the tier.
    best = [100 if part is None else part for part in parts.values()]
    score = round(0.4 * best[0] + 0.3 * best[1] + 0.3 * best[2], 1)
    tier, multiplier = next((name, Decimal(by)) for name, least, by in _TIERS if score >= least)
    shown = {name: None if part is None else round(part, 1) for name, part in parts.items()}
    if None in parts.values():
        # Lacking evidence neither earns a bonus nor hides a bad record.
        return Quality(UNRATED, min(multiplier, Decimal(1)), None, shown)
    return Quality(tier, multiplier, score, shown)
