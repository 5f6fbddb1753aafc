"""Drafts. A person publishes their own; an agent's waits in the inbox."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from apps.approvals import selectors as approval_selectors
from apps.approvals import services as approvals
from apps.approvals.handlers import Handler, Terms
from apps.approvals.models import Approval, Audience, Priority
from apps.approvals.models import Status as Answer
from apps.core import db
from apps.core.access import Caller
from apps.core.errors import Conflict
from apps.wisunits import edges, registry, selectors
from apps.wisunits.models import DEPENDS_ON, State, Status, Unit, Version
from apps.wisunits.namespaces import Rights

KIND = "unit_version"


def publish(*, actor: Caller, ref: str, draft_id: UUID) -> Version:
    with registry.writing(actor) as writer:
        draft = _open_draft(actor, ref, draft_id)
        Rights(actor).require_write(draft.unit.namespace)
        release(writer, draft.unit, draft)
    return draft


def discard(*, actor: Caller, ref: str, draft_id: UUID) -> Version:
    """An agent may take its own back."""
    with registry.writing(actor) as writer:
        draft = _open_draft(actor, ref, draft_id)
        if not actor.is_agent:
            Rights(actor).require_write(draft.unit.namespace)
        _throw_away(writer, draft.unit, draft)
    return draft


def keep(writer: registry.Writer, unit: Unit, draft: Version) -> Approval | None:
    """Record a new draft, and ask for a person if an agent wrote it."""
    stated = edges.declared_by(unit, draft.document)
    edges.check_cycle(unit.pk, [target for kind, target in stated if kind == DEPENDS_ON])
    writer.record("unit.drafted", unit, draft_id=str(draft.pk))
    return _ask(writer, unit, draft) if writer.actor.is_agent else None


def ask_again(writer: registry.Writer, unit: Unit, version: Version) -> Approval | None:
    """The request for what was proposed before, or a new one if that has expired."""
    approval = request_for(version)
    if approval is None and version.state == State.DRAFT and writer.actor.is_agent:
        return _ask(writer, unit, version)
    return approval


def _ask(writer: registry.Writer, unit: Unit, draft: Version) -> Approval:
    approvals.check_room(writer.actor.name)
    # Every person sees the inbox, and a name can say too much.
    terms = Terms(
        "A proposed version", Audience.OPERATOR, unit.pk if unit.namespace.readers else str(unit)
    )
    return approvals.open_request(
        KIND,
        terms,
        actor=writer.actor,
        subject_id=draft.pk,
        agent_id=writer.actor.name,
        priority=Priority.LOW,
    )


def release(writer: registry.Writer, unit: Unit, draft: Version) -> None:
    writer.publish(unit, draft)
    if draft.author_type == "agent":
        approvals.close_open(KIND, draft.pk, Answer.APPROVED, actor=writer.actor)


def drop(writer: registry.Writer, unit: Unit, draft: Version) -> None:
    db.change(draft, state=State.DISCARDED)
    approvals.close_open(KIND, draft.pk, Answer.CANCELLED, actor=writer.actor)
    writer.record("unit.draft_discarded", unit, draft_id=str(draft.pk))


def drop_all(writer: registry.Writer, unit: Unit) -> None:
    for draft in unit.versions.filter(state=State.DRAFT):
        drop(writer, unit, draft)


def request_for(draft: Version) -> Approval | None:
    if draft.state != State.DRAFT:
        return None
    return approval_selectors.pending(kind=KIND, subject_id=str(draft.pk)).first()


def _open_draft(actor: Caller, ref: str, draft_id: UUID) -> Version:
    draft = selectors.version(actor, selectors.unit(actor, ref), str(draft_id))
    if draft.state != State.DRAFT:
        raise Conflict(_("That draft has been published or discarded."), code="not_a_draft")
    return draft


def _throw_away(writer: registry.Writer, unit: Unit, draft: Version) -> None:
    drop(writer, unit, draft)
    if unit.status == Status.DRAFT and unit.current_id == draft.pk:
        earlier = unit.versions.filter(state=State.DRAFT).first()
        holder = earlier and registry.holder_of(unit.namespace_id, earlier.document["name"])
        if earlier and holder in (None, unit):
            writer.go_back_to(unit, earlier)
        else:
            # Nothing of the unit was ever served, and its name should be free again.
            drop_all(writer, unit)
            writer.retire(unit, Status.DELETED)


class DraftApproval(Handler[Version]):
    """A request that expires leaves its draft on the unit's page."""

    def lock(self, approval: Approval) -> Version:
        registry.lock()
        return Version.objects.select_related("unit__namespace").get(pk=approval.subject_id)

    def settle(self, subject: Version, approval: Approval, actor: Caller) -> None:
        if approval.status == Answer.EXPIRED:
            return
        Rights(actor).require_write(subject.unit.namespace)
        with registry.writing(actor) as writer:
            if approval.status == Answer.APPROVED:
                writer.publish(subject.unit, subject)
            else:
                _throw_away(writer, subject.unit, subject)

    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        drafts = Version.objects.filter(pk__in=[approval.subject_id for approval in approvals])
        units = {str(pk): unit_id for pk, unit_id in drafts.values_list("pk", "unit")}
        return {
            a.pk: {"wisunit_id": units[a.subject_id], "draft_id": a.subject_id} for a in approvals
        }
