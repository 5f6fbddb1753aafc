"""Erasing on request."""

import time
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict
from apps.retention import erasing, pieces, selectors
from apps.retention.models import Erasure
from apps.safety import storage

_WHILE_ASKED_SECONDS = 2
_COMMENTS = 500


def request(*, actor: Caller, scope: str, target: str, reason: str) -> Erasure:
    """Begin at once. What takes more than a moment is left to the background."""
    actor.require(Role.ADMIN)
    counts = selectors.preview(actor, scope=scope, target=target)
    if counts["unfinished"] and scope not in selectors.OF_MANY:
        message = _("This work is unfinished, or has an open request. End it first.")
        raise Conflict(message, code="unfinished")
    terms = {"scope": scope, "target": target, "reason": storage.hide(reason)}
    erasure = Erasure(requested_by=actor.name, counts=counts, **terms)
    erasure.signature = erasure.expected_signature()
    with db.atomic():
        erasure.save(force_insert=True)
        _record("requested", erasure, actor, **terms, counts=counts)
    carry_out(erasure.pk, until=time.monotonic() + _WHILE_ASKED_SECONDS)
    return Erasure.objects.get(pk=erasure.pk)


def under_way() -> QuerySet[Erasure]:
    return Erasure.objects.filter(finished_at=None).order_by("created_at")


def carry_out(erasure_id: UUID, *, until: float) -> None:
    """Take one step at least. Processes that take the same one do no harm."""
    while erasure := under_way().filter(pk=erasure_id).first():
        if erasure.signature != erasure.expected_signature():
            _end(erasure, "This hub did not write the request, so it was not carried out.")
        elif not _step(erasure):
            _end(erasure)
        if time.monotonic() > until:
            return


def _step(erasure: Erasure) -> bool:
    covered = (erasure.scope, erasure.target, erasure.created_at)
    for rows in selectors.sources(*covered):
        name = rows.model._meta.model_name
        later = rows.filter(pk__gt=erasure.progress[name]) if name in erasure.progress else rows
        if row := later.order_by("pk").first():
            why = {"erasure_id": str(erasure.pk)}
            actor = Caller("person", erasure.requested_by)
            is_erased = erasing.erase(pieces.of(row), actor=actor, why=why)
            _note(erasure, {name: str(row.pk)}, skipped=not is_erased)
            return True
    for rows in selectors.comments(*covered):
        with db.atomic():
            if rows.filter(pk__in=list(rows.values_list("pk", flat=True)[:_COMMENTS])).update(
                comment=""
            ):
                return True
    return False


@db.atomic()
def _note(seen: Erasure, reached: dict[str, str], *, skipped: bool) -> None:
    erasure = db.locked(Erasure.objects.all()).get(pk=seen.pk)
    if erasure.progress == seen.progress:
        db.change(erasure, progress=seen.progress | reached, skipped=erasure.skipped + skipped)


@db.atomic()
def _end(seen: Erasure, error: str = "") -> None:
    if erasure := db.locked(under_way()).filter(pk=seen.pk).first():
        db.change(erasure, finished_at=timezone.now(), error=error)
        _record(erasure.status, erasure, SYSTEM, skipped=erasure.skipped)


def _record(what: str, erasure: Erasure, actor: Caller, **data: Any) -> None:
    facts = {"title": str(erasure)} | data
    audit.record(f"erasure.{what}", actor=actor, subject=("erasure", erasure.pk), data=facts)
