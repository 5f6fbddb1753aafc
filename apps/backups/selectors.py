from typing import Any

from django.db.models import QuerySet

from apps.backups import pausing
from apps.backups.models import Backup, Restore
from apps.core.access import Caller, Role


def backups(reader: Caller) -> QuerySet[Backup]:
    reader.require(Role.ADMIN)
    return Backup.objects.all()


def unsettled() -> dict[str, Any] | None:
    """What a restore has paused and nobody has resumed. Every page asks, so it is one query."""
    restore = Restore.objects.filter(settled_at=None).select_related("backup").first()
    paused = _paused(restore) if restore else {}
    return paused if any(paused.get(kind) for kind in ("runs", "tasks", "workflows")) else None


def paused(reader: Caller) -> dict[str, Any]:
    reader.require(Role.VIEWER)
    return _paused(Restore.objects.select_related("backup").first())


def _paused(restore: Restore | None) -> dict[str, Any]:
    return {
        "restored_at": restore and restore.created_at,
        "backup_made_at": restore and restore.backup.created_at,
        "resumed_by": (restore and restore.resumed_by) or None,
        "runs": pausing.paused_runs().count(),
        "tasks": pausing.paused_tasks().count(),
        "workflows": pausing.paused_workflows().count(),
    }
