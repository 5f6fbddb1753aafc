"""Holding a call for as long as its client will wait, and letting a retry join it."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from .._caller import AWAITING
from .._errors import HubUnreachable
from .._proposal import Proposal
from .._records import Action

# How long after the hold the hub's last answer may still arrive.
GRACE_SECONDS = 0.5


class StillWaiting(Exception):
    """The hold ran out. The request stays open for an identical retry."""

    def __init__(self, proposal: Proposal) -> None:
        super().__init__()
        self.proposal = proposal


@dataclass(eq=False)
class _Held:
    proposal: Proposal
    # Every wait uses the same claim, so only one may be under way, or both would hear the yes.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    timer: asyncio.Timeout | None = None


class Holding:
    """The calls that wait for a person, by tool and arguments."""

    def __init__(self) -> None:
        self._held: dict[str, list[_Held]] = {}

    async def decide(
        self,
        signature: str,
        until: float,
        propose: Callable[[], Awaitable[Proposal]],
        on_wait: Callable[[Proposal], None],
    ) -> tuple[Proposal, Action]:
        while self._held.get(signature):
            held = self._held[signature][0]
            if held.timer and not held.timer.expired():
                # Some clients retry without cancelling. The newer call is the one they listen to.
                held.timer.reschedule(0)
            async with held.turn:
                if held in self._held.get(signature, ()):
                    return await self._wait(signature, held, until, on_wait)
        proposal = await propose()
        if not proposal.waiting:
            return proposal, proposal.verdict()
        held = _Held(proposal)
        self._held.setdefault(signature, []).append(held)
        async with held.turn:
            return await self._wait(signature, held, until, on_wait)

    def withdraw_all(self) -> None:
        for signature, calls in list(self._held.items()):
            for held in list(calls):
                self._release(signature, held)
                held.proposal.withdraw()

    async def _wait(
        self, signature: str, held: _Held, until: float, on_wait: Callable[[Proposal], None]
    ) -> tuple[Proposal, Action]:
        proposal = held.proposal
        on_wait(proposal)
        try:
            with contextlib.suppress(TimeoutError):
                remaining = max(0, until - time.monotonic())
                async with asyncio.timeout(remaining + GRACE_SECONDS) as held.timer:
                    await proposal.poll(AWAITING, remaining)
                    while proposal.waiting and time.monotonic() < until:
                        await proposal.poll(AWAITING, until - time.monotonic())
        except HubUnreachable:
            raise  # The request is still open, and a retry can join it when the hub is back.
        except BaseException:
            self._release(signature, held)
            proposal.withdraw()
            raise
        finally:
            held.timer = None
        if proposal.waiting:
            raise StillWaiting(proposal)
        self._release(signature, held)
        return proposal, proposal.verdict()

    def _release(self, signature: str, held: _Held) -> None:
        self._held[signature].remove(held)
        if not self._held[signature]:
            del self._held[signature]
