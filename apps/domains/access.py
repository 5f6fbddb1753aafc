"""Seeing what a pack has masked: for its group, with a reason, for a while, and on the record."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from apps import safety
from apps.audit import services as audit
from apps.core import db, payloads
from apps.core.access import Caller
from apps.core.errors import Conflict, Forbidden, Invalid
from apps.domains import selectors
from apps.domains.models import Access
from apps.domains.selectors import Installed
from apps.policy import matching
from apps.runs import selectors as runs
from apps.runs.models import Action
from apps.safety import spans, storage
from apps.safety.walk import rewrite


@dataclass(frozen=True)
class Sight:
    access: Access
    action: Action
    arguments: dict[str, Any]
    output: Any
    error: str


@db.atomic()
def begin(*, actor: Caller, name: str, action_id: UUID, reason: str) -> Access:
    pack = open_to(actor, name)
    action = _action(actor, action_id)
    access = Access.objects.create(
        pack=name,
        action_id=action.pk,
        person=actor.name,
        reason=storage.hide(reason, action.run.secrets()),
        expires_at=timezone.now() + timedelta(minutes=pack.pack.access_minutes or 0),
    )
    _record("access_opened", access, action, actor, reason=access.reason)
    return access


def held(person: Caller, name: str, action_id: UUID) -> Access | None:
    own = Access.objects.filter(pack=name, person=person.name, action_id=action_id)
    return own.filter(expires_at__gt=timezone.now()).first()


def look(*, actor: Caller, name: str, access_id: UUID) -> Sight:
    """The action with this pack's masks lifted. Credentials and other packs' data stay masked."""
    pack = open_to(actor, name)
    access = db.find(Access.objects.filter(pack=name, person=actor.name), pk=access_id)
    if access.expires_at <= timezone.now():
        raise Forbidden(_("This access has timed out. Ask again."), code="access_expired")
    action = _action(actor, access.action_id)
    result = action.whole_result()
    whole = [action.whole_arguments(), result["output"], result["error"]]
    masked = safety.mask(whole, action.run.secrets() | action.secrets())

    def lift(found: Any) -> str:
        is_its_own = found[1] in pack.pack.labels
        return str(masked.secrets.get(found[0], found[0]) if is_its_own else found[0])

    def unmasked(text: str, _key: str, leaf: object) -> object:
        return spans.MASK.sub(lift, text) if isinstance(leaf, str) else leaf

    shown = payloads.storable(rewrite(masked.value, unmasked))
    with db.atomic():
        _record("accessed", access, action, actor)
    return Sight(access, action, *shown)


def open_to(actor: Caller, name: str) -> Installed:
    pack = selectors.named(actor, name)
    if not (pack.row.enabled and pack.pack.access_minutes):
        raise Invalid(_("This pack is off, or lets nobody see what it masks."), code="DC_001")
    if not pack.has_member(actor):
        message = _("Only the group %(group)s may see what this pack masks.")
        raise Forbidden(message % {"group": pack.row.group})
    # Every pack's detectors must be in force before anything is masked again.
    matching.current()
    return pack


def _action(actor: Caller, action_id: UUID) -> Action:
    action = runs.action(actor, action_id)
    if action.erased_at:
        raise Conflict(_("This action's payloads have been erased."), code="erased")
    return action


def _record(what: str, access: Access, action: Action, actor: Caller, **data: Any) -> None:
    # It is no event of the run, so that erasing the run leaves who looked and why.
    facts = {"title": access.pack, "action_id": str(action.pk), "run_id": str(action.run_id)}
    audit.record(
        f"domain.{what}",
        actor=actor,
        subject=("domain", access.pack),
        agent_id=action.agent_id,
        data=facts | {"tool": action.tool} | data,
    )
