"""Telling admins of conflicts. A message names no unit, since a whole room may read it."""

from apps.accounts.models import User
from apps.core import links
from apps.core.access import Role
from apps.notifications import notices
from apps.notifications.models import Reason as Notice
from apps.sync.models import Conflict, Peer, Reason

NOTICE = Notice.SYNC_CONFLICT


def announce(peer: Peer) -> None:
    notices.announce(NOTICE, peer.name, title=peer.name, link=links.page("sync"))


def awaited(peer: str) -> list[str]:
    """A draft in review waits for its reviewers, who have their own requests."""
    if not Conflict.objects.filter(peer__name=peer).exclude(reason=Reason.IN_REVIEW).exists():
        return []
    return [
        each.username for each in User.objects.filter(is_active=True) if Role.ADMIN in each.roles
    ]
