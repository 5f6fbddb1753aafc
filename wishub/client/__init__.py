"""Put an agent's tool calls behind a WisHub hub. The manual is ``docs/sdk.md``."""

from ._async import AsyncHub, AsyncRun
from ._errors import (
    AlreadyStarted,
    BadKey,
    Denied,
    Expired,
    HubError,
    HubUnreachable,
    Refused,
    Rejected,
    RunEnded,
)
from ._records import Action, Message
from ._sync import Hub, Run
from ._units import Unit

__all__ = [
    "Action",
    "AlreadyStarted",
    "AsyncHub",
    "AsyncRun",
    "BadKey",
    "Denied",
    "Expired",
    "Hub",
    "HubError",
    "HubUnreachable",
    "Message",
    "Refused",
    "Rejected",
    "Run",
    "RunEnded",
    "Unit",
]
