"""Drafts. A person publishes their own; an agent's is reviewed, and then waits in the inbox."""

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
from apps.wisunits import edges, hooks, registry, reviewing, selectors
from apps.wisunits.models import DEPENDS_ON, State, Status, Unit, Version
from apps.wisunits.namespaces import Rights

KIND = "unit_version"


def publish(*, actor: Caller, ref: str, draft_id: UUID) -> Version:
    with registry.writing(actor) as writer:
        draft = _open_draft(actor, ref, draft_id)
        Rights(actor).require_write(draft.unit.namespace)
        release(writer, draft.unit, draft)
    return review_now(draft) if draft.state == State.DRAFT else draft


def discard(*, actor: Caller, ref: str, draft_id: UUID) -> Version:
    """An agent may take its own back."""
    with registry.writing(actor) as writer:
        draft = _open_draft(actor, ref, draft_id)
        if not actor.is_agent:
            Rights(actor).require_write(draft.unit.namespace)
        _throw_away(writer, draft.unit, draft)
    return draft


def keep(writer: registry.Writer, unit: Unit, draft: Version) -> None:
    """Record a new draft, and have it reviewed if an agent or a model wrote it."""
    _record(writer, unit, draft)
    propose(writer, draft)


def propose(writer: registry.Writer, version: Version) -> None:
    """Safe to repeat, which asks again if the request has expired."""
    is_own = version.needs_a_person and version.is_by(writer.actor)
    if version.state == State.DRAFT and is_own and request_for(version) is None:
        if writer.actor.is_agent:
            approvals.check_room(writer.actor.name)
        reviewing.reviewer().begin(version, actor=writer.actor)


def ask(draft: Version) -> None:
    """Put a proposal to a person, now that it has passed its reviews."""
    if request_for(draft):
        return
    unit, is_agents = draft.unit, draft.author_type == "agent"
    # Every person sees the inbox, and a name can say too much.
    terms = Terms(
        "A proposed version", Audience.OPERATOR, unit.pk if unit.namespace.readers else str(unit)
    )
    approvals.open_request(
        KIND,
        terms,
        actor=Caller("agent" if is_agents else "model", draft.author),
        subject_id=draft.pk,
        agent_id=draft.author if is_agents else None,
        priority=Priority.LOW,
    )


def release(writer: registry.Writer, unit: Unit, draft: Version) -> None:
    """Publish it. A person's draft that lacks reviews is published once it has passed them."""
    if hooks.required_reviews(unit.namespace, draft.document) and not draft.needs_a_person:
        clearance = reviewing.reviewer().clearance(draft)
        if clearance.waiting and not clearance.refusals:
            registry.require_up_to_date(unit, draft)
            _record(writer, unit, draft)
            reviewing.reviewer().begin(draft, actor=writer.actor, then_publish=True)
            return
    writer.publish(unit, draft)
    if draft.needs_a_person:
        approvals.close_open(KIND, draft.pk, Answer.APPROVED, actor=writer.actor)


def review_now(version: Version) -> Version:
    """After the write's transaction: the version as it is once its quick checks are done."""
    reviewing.reviewer().try_now(version)
    return Version.objects.select_related("unit__namespace").get(pk=version.pk)


def _record(writer: registry.Writer, unit: Unit, draft: Version) -> None:
    stated = edges.declared_by(unit, draft.document)
    edges.check_cycle(unit.pk, [target for kind, target in stated if kind == DEPENDS_ON])
    writer.record("unit.drafted", unit, draft_id=str(draft.pk))


def drop(writer: registry.Writer, unit: Unit, draft: Version) -> None:
    db.change(draft, state=State.DISCARDED)
    approvals.close_open(KIND, draft.pk, Answer.CANCELLED, actor=writer.actor)
    reviewing.reviewer().abandon(draft, actor=writer.actor)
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
