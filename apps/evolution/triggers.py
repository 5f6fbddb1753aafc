"""When feedback starts an evolution. Pure functions."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from apps.evolution.sums import Sums

_DEFAULTS: dict[str, float] = {"feedback_low": 10, "success_rate_low": 0.8, "usage_high": 10_000}
_LEAST_CALLS = 10
_SECONDS = {"m": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class Limit:
    kind: str
    threshold: float
    least_calls: float = 0
    # None for the usual one.
    window: timedelta | None = None


def duration(text: str) -> timedelta | None:
    """From `30m`, `12h` or `7d`."""
    found = re.fullmatch(r"([0-9]{1,7})([mhd])", text)
    return timedelta(seconds=int(found[1]) * _SECONDS[found[2]]) if found else None


def stated(document: dict[str, Any]) -> list[Limit]:
    """The unit's triggers or, if it says nothing of them, the usual ones."""
    listed = document.get("agent_feedback", {}).get("evolution_triggers")
    limits = []
    for trigger in [{"type": kind} for kind in _DEFAULTS] if listed is None else listed:
        if (kind := str(trigger.get("type"))) not in _DEFAULTS:
            continue
        threshold, count = _number(trigger.get("threshold"), _DEFAULTS[kind]), trigger.get("count")
        window = duration(str(trigger.get("window")))
        if kind == "success_rate_low":
            limits.append(Limit(kind, threshold, max(1, _number(count, _LEAST_CALLS)), window))
        else:
            # Some units give the rating as the threshold, and how many as `count`.
            limits.append(Limit(kind, max(1, _number(count, threshold)), window=window))
    return limits


def met(document: dict[str, Any], within: Callable[[timedelta | None], Sums]) -> dict[str, str]:
    """The unit's triggers that hold, each with its reason. `within` counts a window's feedback."""
    found = {}
    for limit in stated(document):
        sums = within(limit.window)
        if limit.kind == "feedback_low" and sums.low_ratings >= limit.threshold:
            what = (
                "rating or correction was"
                if sums.low_ratings == 1
                else "ratings or corrections were"
            )
            found[limit.kind] = f"{sums.low_ratings} {what} under 3."
        elif limit.kind == "usage_high" and sums.calls >= limit.threshold:
            found[limit.kind] = f"It was called {sums.calls} times."
        elif limit.kind == "success_rate_low" and sums.calls >= limit.least_calls:
            rate, needed = sums.successes / sums.calls, limit.threshold
            if rate < needed:
                found[limit.kind] = (
                    f"{rate:.0%} of {sums.calls} calls succeeded, under {needed:.0%}."
                )
    return found


def _number(value: Any, default: float) -> float:
    return float(value) if type(value) in (int, float) and 0 <= value <= 10**12 else default
