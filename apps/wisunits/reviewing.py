"""What publishing needs to know of unit review, which a higher app carries out."""

from dataclasses import dataclass, field
from typing import Protocol

from django.utils.translation import gettext as _

from apps.core.access import Caller
from apps.core.errors import Conflict
from apps.wisunits.models import Namespace, Version


@dataclass(frozen=True)
class Clearance:
    """What stands between a version and its publication, in sentences."""

    waiting: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    @property
    def is_clear(self) -> bool:
        return not (self.waiting or self.refusals)

    def require(self, version: Version, lead: str = "") -> None:
        if not self.is_clear:
            lead = lead or _("Version %(number)s is not cleared.") % {"number": version.number}
            details = {"wisunit_id": version.unit_id, "version_id": str(version.pk)} | vars(self)
            message = " ".join([lead, *self.refusals, *self.waiting])
            raise Conflict(message, code="not_verified", details=details)


class Reviewer(Protocol):
    """All but `clearance` and `try_now` are called under the registry's lock."""

    def clearance(self, version: Version, namespace: Namespace | None = None) -> Clearance: ...

    def begin(self, version: Version, *, actor: Caller, then_publish: bool = False) -> None: ...

    def try_now(self, version: Version) -> None: ...

    def abandon(self, version: Version, *, actor: Caller) -> None: ...

    def credit(self, version: Version) -> None: ...

    def reconsider(self, namespace: Namespace) -> None: ...


_reviewers: list[Reviewer] = []


def register(reviewer: Reviewer) -> None:
    _reviewers.append(reviewer)


def reviewer() -> Reviewer:
    return _reviewers[-1]
