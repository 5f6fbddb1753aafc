from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from apps.audit.models import Event
from apps.core.access import Caller, Role


def events(
    reader: Caller,
    *,
    kind: str = "",
    actor: str = "",
    agent_id: str = "",
    run_id: UUID | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[Event]:
    """Newest first. `kind` is a whole kind (`action.approved`) or its family (`action`)."""
    reader.require(Role.VIEWER)
    lookups = {
        "kind" if "." in kind else "kind__startswith": kind if "." in kind else kind and f"{kind}.",
        "actor": actor,
        "agent_id": agent_id,
        "run_id": run_id,
        "created_at__gte": since,
        "created_at__lt": until,
    }
    return Event.objects.filter(**{k: v for k, v in lookups.items() if v}).order_by("-id")
