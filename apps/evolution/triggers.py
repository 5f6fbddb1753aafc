"""When feedback starts an evolution, and what it says of a rollout. Pure functions."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

# The percentage of agents and runs that gets the new version at each stage.
SHARES = (25, 50)

_DEFAULTS: dict[str, float] = {"feedback_low": 10, "success_rate_low": 0.8, "usage_high": 10_000}
_LEAST_CALLS = 10
# Where the earlier version has no record, the new one is held to the default success rate.
_USUAL_BAD_SHARE = 0.2
_WORSE_BY = 0.1
_UNLIKELY = 0.01
_MOST = 0.5


@dataclass(frozen=True)
class Sums:
    calls: int = 0
    successes: int = 0
    ratings: int = 0
    rating_sum: int = 0
    low_ratings: int = 0
    bad: int = 0

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    @classmethod
    def of(cls, success: bool | None, score: int | None) -> "Sums":
        is_low = score is not None and score < 3
        return cls(
            calls=int(success is not None),
            successes=int(success is True),
            ratings=int(score is not None),
            rating_sum=score or 0,
            low_ratings=int(is_low),
            bad=int(success is False or is_low),
        )

    @property
    def success_rate(self) -> float | None:
        return self.successes / self.calls if self.calls else None

    @property
    def mean_rating(self) -> float | None:
        return self.rating_sum / self.ratings if self.ratings else None

    @property
    def observations(self) -> int:
        """A complaint may come without its call."""
        return max(self.calls, self.bad)

    @property
    def bad_share(self) -> float | None:
        return self.bad / self.observations if self.observations else None


@dataclass(frozen=True)
class Limit:
    kind: str
    threshold: float
    least_calls: float = 0


def stated(document: dict[str, Any]) -> list[Limit]:
    """The unit's triggers or, if it says nothing of them, the usual ones."""
    listed = document.get("agent_feedback", {}).get("evolution_triggers")
    limits = []
    for trigger in [{"type": kind} for kind in _DEFAULTS] if listed is None else listed:
        if (kind := str(trigger.get("type"))) not in _DEFAULTS:
            continue
        threshold, count = _number(trigger.get("threshold"), _DEFAULTS[kind]), trigger.get("count")
        if kind == "success_rate_low":
            limits.append(Limit(kind, threshold, max(1, _number(count, _LEAST_CALLS))))
        else:
            # Some units give the rating as the threshold, and how many as `count`.
            limits.append(Limit(kind, max(1, _number(count, threshold))))
    return limits


def met(document: dict[str, Any], sums: Sums) -> dict[str, str]:
    """The unit's triggers that hold, each with its reason."""
    found = {}
    for limit in stated(document):
        if limit.kind == "feedback_low" and sums.low_ratings >= limit.threshold:
            found[limit.kind] = f"{sums.low_ratings} ratings or corrections were under 3."
        elif limit.kind == "usage_high" and sums.calls >= limit.threshold:
            found[limit.kind] = f"It was called {sums.calls} times."
        elif limit.kind == "success_rate_low" and sums.calls >= limit.least_calls:
            rate, needed = sums.successes / sums.calls, limit.threshold
            if rate < needed:
                found[limit.kind] = (
                    f"{rate:.0%} of {sums.calls} calls succeeded, under {needed:.0%}."
                )
    return found


class Move(StrEnum):
    WAIT = "wait"
    WIDEN = "widen"
    RELEASE = "release"
    WITHDRAW = "withdraw"


def rollout(old: Sums, new: Sums, *, percent: int, calls_per_stage: int) -> Move:
    usual = _USUAL_BAD_SHARE if old.bad_share is None else old.bad_share
    share, seen = new.bad_share or 0, new.observations
    if share > usual + _WORSE_BY + 1e-9:
        # Smoothed, or one failure would be unheard of after a short clean record.
        expected = (old.bad + 1) / (old.observations + 2) if old.observations else usual
        if seen >= calls_per_stage or (
            new.bad >= 3 and _chance(new.bad, seen, expected) < _UNLIKELY
        ):
            return Move.WITHDRAW
        return Move.WAIT
    # Nothing is worse than a record of failures alone, which is what often starts an evolution.
    if share > _MOST and share > usual - _WORSE_BY + 1e-9:
        return Move.WITHDRAW if seen >= calls_per_stage else Move.WAIT
    if new.calls < stage_of(percent) * calls_per_stage:
        return Move.WAIT
    return Move.RELEASE if stage_of(percent) == len(SHARES) else Move.WIDEN


def stage_of(percent: int) -> int:
    return sum(each <= percent for each in SHARES)


def wider(percent: int) -> int:
    return next((share for share in SHARES if share > percent), 100)


def _chance(bad: int, seen: int, share: float) -> float:
    """Of this many bad ones or more, if nothing had changed."""
    if seen > 500:
        return 1
    return sum(
        math.comb(seen, k) * share**k * (1 - share) ** (seen - k) for k in range(bad, seen + 1)
    )


def _number(value: Any, default: float) -> float:
    return float(value) if type(value) in (int, float) and 0 <= value <= 10**12 else default
