"""Who handled, saw and approved a pack's data, from the audit log, oldest first."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import StreamingHttpResponse
from django.utils.translation import gettext as _

from apps.audit import selectors as log
from apps.audit import services as audit
from apps.audit.models import Event
from apps.core import db, downloads, spreadsheets
from apps.core.access import Caller, Role
from apps.core.errors import Forbidden
from apps.domains import keeping, selectors
from apps.runs.models import Action

_COLUMNS = "time who who_type what agent_id tool run_id action_id detail position hash".split()  # noqa: SIM905
_SETTINGS = ("group", "amount", "retention_days", "file", "names", "sha256")


def download(
    *, actor: Caller, name: str, since: datetime | None = None, until: datetime | None = None
) -> StreamingHttpResponse:
    pack = selectors.named(actor, name)
    if not (actor.has(Role.ADMIN) or pack.has_member(actor)):
        raise Forbidden(_("The report is for admins and the pack's group."))
    with db.atomic():
        subject = ("domain", name)
        last = audit.record("domain.reported", actor=actor, subject=subject, data={"title": name})
    own = Q(subject_type="domain", subject_id=name)
    wanted = own | keeping.NAMES_PACKS | Q(kind="approval.voted", run_id__isnull=False)
    events = log.events(actor, since=since, until=until).filter(wanted, pk__lt=last.pk)
    return spreadsheets.download(f"wishub-{name}.csv", _COLUMNS, _rows(name, events))


def _rows(name: str, events: QuerySet[Event]) -> Iterator[list[Any]]:
    for batch in downloads.batches(events):
        requests = [UUID(event.subject_id) for event in batch if event.subject_type == "approval"]
        asked = Action.objects.filter(approval__in=requests).only("approval", "tool", "risk")
        voted = {str(a.approval_id): a for a in asked if name in a.risk.get("packs", ())}
        for event in batch:
            if action := voted.get(event.subject_id):
                yield _row(event, {"action_id": action.pk, "tool": action.tool})
            elif event.subject_type == "domain" or name in keeping.packs_of(event):
                yield _row(event, {})


def _row(event: Event, known: dict[str, Any]) -> list[Any]:
    data = event.data | known
    who = [event.created_at.isoformat(timespec="seconds"), event.actor, event.actor_type]
    about = [event.agent_id, data.get("tool"), event.run_id or data.get("run_id")]
    proof = [event.position, event.hash]
    return [*who, event.kind, *about, data.get("action_id"), _detail(data), *proof]


def _detail(data: dict[str, Any]) -> str:
    if verdict := data.get("verdict"):
        return f"{verdict['outcome']} ({verdict['facts'].get('rule', verdict['code'])})"
    stated = ", ".join(f"{key}: {data[key]}" for key in _SETTINGS if data.get(key) is not None)
    return str(data.get("reason") or data.get("comment") or stated)
