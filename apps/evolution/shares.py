"""What feedback says of a rollout: whether its share of the traffic grows. Pure functions."""

import math
from enum import StrEnum

from apps.evolution.sums import Sums

# The percentage of agents and runs that gets the new version at each stage.
SHARES = (25, 50)
# Where the earlier version has no record, the new one is held to the default success rate.
_USUAL_BAD_SHARE = 0.2
_WORSE_BY = 0.1
_UNLIKELY = 0.01
_MOST = 0.5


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
