"""The trust score and the level that it earns. Pure functions of plain data."""

from dataclasses import dataclass
from functools import lru_cache

LEVELS = ("approve", "supervise", "confirm", "auto")
WEIGHTS = {
    "success_rate": 0.30,
    "quality_score": 0.25,
    "consistency": 0.20,
    "user_feedback": 0.15,
    "expert_validation": 0.10,
}
THRESHOLDS = {"approve": 0.0, "supervise": 0.50, "confirm": 0.75, "auto": 0.90}
LEAST_RUNS = 10
LEAST_OBSERVATIONS = 3

_LEAST_QUALITY = {"supervise": 0.6, "confirm": 0.8, "auto": 0.95}
_MOST_ERRORS = 0.01
_LEAST_COVERAGE = 90


@dataclass(frozen=True)
class Evidence:
    """Counts and sums over the runs in the window."""

    runs: int = 0
    succeeded: int = 0
    qualities: int = 0
    quality_sum: float = 0
    quality_squares: float = 0
    ratings: int = 0
    rating_sum: int = 0
    decided: int = 0
    approved_unedited: int = 0
    coverage: float | None = None


@dataclass(frozen=True)
class Gap:
    what: str
    has: float
    needs: float


def run_quality(
    *,
    quality: float | None,
    rating: int | None,
    decided: int,
    approved: int,
    verified: float | None = None,
) -> float | None:
    if quality is not None:
        # PostgreSQL refuses to square a number so small that the result would be 0.
        return round(quality, 12)
    if rating is not None:
        return rating / 5
    if verified is not None:
        return verified
    return approved / decided if decided else None


def factors(evidence: Evidence) -> dict[str, float | None]:
    def mean(total: float, count: int) -> float | None:
        return total / count if count >= LEAST_OBSERVATIONS else None

    quality = mean(evidence.quality_sum, evidence.qualities)
    squares = mean(evidence.quality_squares, evidence.qualities)
    found = {
        "success_rate": mean(evidence.succeeded, evidence.runs),
        "quality_score": quality,
        "consistency": None if quality is None or squares is None else 1 - (squares - quality**2),
        "user_feedback": mean(evidence.rating_sum / 5, evidence.ratings),
        "expert_validation": mean(evidence.approved_unedited, evidence.decided),
    }
    # Rounded, or a sum that is 0.75 on paper could fall short of it.
    return {name: None if value is None else round(value, 9) for name, value in found.items()}


@lru_cache(maxsize=16)
def score(evidence: Evidence) -> float:
    """For going up: a missing factor counts as 0."""
    if evidence.runs < LEAST_RUNS:
        return 0.0
    return round(sum(WEIGHTS[name] * (value or 0) for name, value in factors(evidence).items()), 6)


def present_score(evidence: Evidence) -> float | None:
    """For going down: only the factors that are there count, so thin evidence is not bad."""
    if evidence.runs < LEAST_RUNS:
        return None
    present = [WEIGHTS[name] for name, value in factors(evidence).items() if value is not None]
    return round(score(evidence) / sum(present), 6)


def gaps(evidence: Evidence, level: str) -> list[Gap]:
    """What the evidence lacks for a level above `approve`."""
    if evidence.runs < LEAST_RUNS:
        return [Gap("runs", evidence.runs, LEAST_RUNS)]
    found = factors(evidence)
    needs = [
        Gap("score", score(evidence), THRESHOLDS[level]),
        Gap("quality", found["quality_score"] or 0, _LEAST_QUALITY[level]),
    ]
    if level == "auto":
        needs.append(Gap("success_rate", found["success_rate"] or 0, round(1 - _MOST_ERRORS, 9)))
        if evidence.coverage is not None:
            needs.append(Gap("coverage", evidence.coverage, _LEAST_COVERAGE))
    return [gap for gap in needs if gap.has < gap.needs]


def earned(evidence: Evidence) -> str:
    if evidence.runs < LEAST_RUNS:
        return "new"
    scored = [level for level in LEVELS[:0:-1] if score(evidence) >= THRESHOLDS[level]]
    return next((level for level in scored if not gaps(evidence, level)), "approve")


def next_level(evidence: Evidence, level: str) -> str | None:
    """What a promotion from `level` would lead to. It skips to the highest that is earned."""
    above = max(rank(level) + 1, rank(earned(evidence)))
    return LEVELS[above] if above < len(LEVELS) else None


def supported(evidence: Evidence) -> str:
    """The highest level that the evidence does not speak against."""
    present = present_score(evidence)
    return next(lvl for lvl in reversed(LEVELS) if present is None or present >= THRESHOLDS[lvl])


def rank(level: str) -> int:
    return LEVELS.index(level) if level in LEVELS else -1
