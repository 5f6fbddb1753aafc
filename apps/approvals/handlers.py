"""How a higher app gives meaning to a kind of approval."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.utils.translation import gettext as _

from apps.approvals.models import Approval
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


class Handler(ABC, Generic[Subject]):
    """Every method but `describe` runs inside the decision's transaction."""

    # The comment is the answer itself, so approving needs one too.
    wants_answer = False

    @abstractmethod
    def lock(self, approval: Approval) -> Subject:
        """Lock what the approval is about. That lock comes before the approval's own."""

    @abstractmethod
    def settle(self, subject: Subject, approval: Approval, actor: Caller) -> None:
        """Act on an approval that was just approved, rejected or expired."""

    @abstractmethod
    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        """What a person needs in order to decide, with secrets masked."""

    def edit(
        self, subject: Subject, approval: Approval, arguments: dict[str, Any], actor: Caller
    ) -> Terms | None:
        """Apply an edit and return the new terms, or None if nothing changed."""
        raise Invalid(_("This request has no arguments to edit."))


_handlers: dict[str, Handler[Any]] = {}


def register(kind: str, handler: Handler[Any]) -> None:
    _handlers[kind] = handler


def of(kind: str) -> Handler[Any]:
    return _handlers[kind]
