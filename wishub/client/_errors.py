"""What can go wrong. Each message is one line that a person or a model can act on."""

from typing import Any

_QUEUE_FULL = "SCH_003"


class HubError(Exception):
    """The base of all errors here. When a gated call raises one, its tool did not run."""

    def __init__(self, message: str, *, code: str = "", details: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.details = details


class HubUnreachable(HubError):
    """The hub did not answer, and retrying did not help."""


class BadKey(HubError):
    """The key is missing, unknown, expired or revoked."""


class RunEnded(HubError):
    """The run was stopped or has finished, so the agent should stop too."""

    def __init__(self, message: str, *, status: str = "", comment: str = "") -> None:
        super().__init__(message, code="run_ended")
        self.status = status
        self.comment = comment


class LeaseLost(RunEnded):
    """The task is no longer this worker's: its lease lapsed, or it is being given back."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.code = "lease_lapsed"


class TaskFailed(HubError):
    """A task whose result was awaited failed or was cancelled. ``details`` is the task."""


class GiveUp(Exception):
    """Raise it in a worker's function to fail the task when no retry could help."""


class AlreadyStarted(HubError):
    """This call was started earlier, and there is no result to return for it."""


class Refused(HubError):
    """The answer to one call or question was no. The run goes on."""

    def __init__(self, message: str, *, comment: str = "", decided_by: str | None = None) -> None:
        super().__init__(message)
        self.comment = comment
        self.decided_by = decided_by


class Denied(Refused):
    """The hub's policy does not allow the call."""


class Rejected(Refused):
    """A person said no."""


class Expired(Refused):
    """Nobody answered before the deadline. The agent may ask again."""


class Transient(Exception):
    """One attempt failed in a way that the next may not. Never reaches the caller."""


def from_reply(status: int, error: dict[str, Any]) -> Exception:
    """The exception for an error reply of the hub."""
    code, message = str(error.get("code", "")), str(error.get("message", f"HTTP {status}"))
    if (status >= 500 and code != _QUEUE_FULL) or code == "rate_limited":
        return Transient(message)
    if status == 401:
        return BadKey(f"The hub refused the key: {message}", code=code)
    details = error.get("details")
    return HubError(f"{message} {details}" if details else message, code=code, details=details)


def refusal(subject: str, reply: dict[str, Any]) -> Refused:
    """The exception for an action or a question that was settled without a yes."""
    comment = reply.get("comment") or reply.get("answer") or ""
    person = reply.get("decided_by")
    kind, outcome = {
        "denied": (Denied, "was denied by policy"),
        "rejected": (Rejected, f"was rejected by {person or 'a person'}"),
        "expired": (Expired, "expired before anyone answered"),
    }.get(reply["status"], (Refused, f"was {reply['status']}"))
    sentence = f"{subject} {outcome}: {comment}" if comment else f"{subject} {outcome}."
    return kind(sentence, comment=comment, decided_by=person)
