"""How a higher app gives meaning to a kind of approval."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.utils.translation import gettext as _

from apps.approvals.models import Approval
from apps.approvals.stages import Stage
from apps.core.access import Caller
from apps.core.errors import Invalid

Subject = TypeVar("Subject")


@dataclass(frozen=True)
class Terms:
    """What is asked, and of whom."""

    title: str
    audience: str
    summary: str = ""
    likeness: str = ""
    stages: list[Stage] = field(default_factory=list)
    # The person whom a stage with `exclude_owner` leaves out.
    owner: str = ""
    escalation_group: str = ""
    record: dict[str, Any] = field(default_factory=dict)


class Handler(ABC, Generic[Subject]):
    """Every method but `describe` runs inside the decision's transaction."""

    # The comment is the answer itself, so approving needs one too.
    wants_answer = False
    # False where a no says it all.
    needs_reason = True

    @abstractmethod
    def lock(self, approval: Approval) -> Subject:
        """Lock what the approval is about. That lock comes before the approval's own."""

    @abstractmethod
    def settle(self, subject: Subject, approval: Approval, actor: Caller) -> None:
        """Act on an approval that was just approved, rejected or expired."""

    @abstractmethod
    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        """What a person needs in order to decide, with secrets masked."""

    def secrets(self, subject: Subject) -> dict[str, str]:
        """Those that a comment on this subject might repeat, by their masks."""
        return {}

    def takes(
        self, subject: Subject, approval: Approval, actor: Caller, approves: bool, comment: str
    ) -> bool:
        """Whether the handler counts this answer, and closes the request, itself."""
        return False

    def edit(
        self, subject: Subject, approval: Approval, arguments: dict[str, Any], actor: Caller
    ) -> Terms | None:
        """Apply an edit and return the new terms, or None if nothing changed."""
        raise Invalid(_("This request has no arguments to edit."))

    def grant(
        self, subject: Subject, approval: Approval, actor: Caller, hours: float | None
    ) -> None:
        """Allow more of what was just approved: for some hours or, with None, for its run."""
        raise Invalid(_("Only a tool call can come with a grant."))


_handlers: dict[str, Handler[Any]] = {}


def register(kind: str, handler: Handler[Any]) -> None:
    _handlers[kind] = handler


def of(kind: str) -> Handler[Any]:
    return _handlers[kind]
