"""Syncing on demand."""

from django.db import transaction
from django.utils.translation import gettext as _

from apps.core.access import Caller
from apps.sync import calling, tasks
from apps.sync.errors import Unsupported
from apps.sync.models import Status, Sync


def request(
    *,
    actor: Caller,
    target_node: str,
    sync_mode: str = "",
    sync_type: str = "p2p",
    full: bool = False,
) -> Sync:
    if sync_type not in ("p2p", "cross_region"):
        message = _("It is p2p or cross_region. A migration moves a unit between versions.")
        raise Unsupported(f"sync_type: {message}")
    sync = calling.start(actor=actor, name=target_node, mode=sync_mode, full=full)
    if sync.status == Status.PENDING:
        transaction.on_commit(lambda: tasks.send(sync.pk), robust=True)
    return sync
