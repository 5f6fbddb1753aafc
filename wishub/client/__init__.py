"""Put an agent's tool calls behind a WisHub hub. The manual is ``docs/sdk.md``."""

from ._async import AsyncHub
from ._async_run import AsyncRun, AsyncTask
from ._errors import (
    AlreadyStarted,
    BadKey,
    Denied,
    Expired,
    GiveUp,
    HubError,
    HubUnreachable,
    LeaseLost,
    Refused,
    Rejected,
    RunEnded,
    TaskFailed,
)
from ._records import Action, Message
from ._sync import Hub
from ._sync_run import Run, Task
from ._task import Checkpoint
from ._units import Unit
from ._worker import AsyncWorker, Worker

__all__ = [
    "Action",
    "AlreadyStarted",
    "AsyncHub",
    "AsyncRun",
    "AsyncTask",
    "AsyncWorker",
    "BadKey",
    "Checkpoint",
    "Denied",
    "Expired",
    "GiveUp",
    "Hub",
    "HubError",
    "HubUnreachable",
    "LeaseLost",
    "Message",
    "Refused",
    "Rejected",
    "Run",
    "RunEnded",
    "Task",
    "TaskFailed",
    "Unit",
    "Worker",
]
