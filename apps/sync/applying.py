"""Making a peer's change to this hub's units, by the steps that any other write takes."""

from django.utils.translation import gettext as _

from apps.core.access import SYSTEM, Caller
from apps.core.errors import Conflict
from apps.sync import log, reviews
from apps.sync.arrivals import Arrival
from apps.sync.models import Entry, Peer, Reason
from apps.wisunits import drafts, hooks, registry, reviewing, services
from apps.wisunits.contents import Content
from apps.wisunits.models import Namespace, State, Status, Unit, Version


def put(peer: Peer, entry: Entry, arrival: Arrival, content: Content, by: Caller) -> Version:
    """The version that is now served, or the draft that waits for this hub's reviews."""
    unit = registry.holder_of(*arrival.slot)
    if unit and unit.status == Status.DRAFT:
        _spare_drafts(unit, by)
    unit = unit or _revived(entry, content, by)
    number = arrival.number
    note = f"Synced from {peer.name}, where it is version {number}."
    with registry.writing(by) as writer:
        if unit is None:
            is_kept = entry.unit_id and not Unit.objects.filter(pk=entry.unit_id).exists()
            unit_id = entry.unit_id if is_kept else writer.new_id()
            namespace = Namespace.objects.get(name=entry.namespace)
            draft = writer.create(
                unit_id, namespace, content, number=number, created_by=f"hub:{peer.name}", note=note
            )
            unit = draft.unit
        elif unit.status == Status.DRAFT or writer.is_free(unit, number):
            draft = writer.draft(unit, content, number=number, note=note)
        elif content.equals(unit.head):
            return unit.head
        else:
            earlier = unit.versions.filter(number=number, state=State.PUBLISHED).first()
            if earlier and content.equals(earlier) and not _lacks_reviews(earlier):
                writer.make_current(unit, earlier, "unit.rolled_back", earlier=unit.version)
                return earlier
            draft = writer.draft(unit, content, note=note)
        reviews.accept(draft, peer, arrival.change["unit"]["reviews"])
        drafts.release(writer, unit, draft)
    return Version.objects.only("unit", "state").get(pk=draft.pk)


def remove(peer: Peer, arrival: Arrival, by: Caller) -> None:
    """A name that gave way to another is merged into it, so that its dependents follow."""
    unit = registry.holder_of(*arrival.slot)
    if unit is None or unit.status == Status.DRAFT:
        return
    _spare_drafts(unit, by)
    namespace, _slash, name = arrival.change.get("became", "").partition("/")
    if namespace in peer.namespaces:
        heir = registry.holder_of(namespace, name)
        # Until that is settled, the name may mean an unrelated unit here.
        disputed = peer.conflicts.filter(reason=Reason.DIVERGED, entry__namespace=namespace)
        if by == SYSTEM and disputed.filter(entry__name=name).exists():
            message = _("It became %(name)s, which was changed on both hubs.")
            raise Conflict(message % {"name": f"{namespace}:{name}"})
        if heir and heir.status == Status.PUBLISHED:
            services.merge(actor=by, ref=unit.pk, into=heir.pk)
            return
        logged = log.stored([(namespace, name)]).get((namespace, name))
        if by == SYSTEM and (heir or not (logged and logged.revision)):
            message = _("It became %(name)s, which is not published here yet.")
            raise Conflict(message % {"name": f"{namespace}:{name}"})
    services.delete(actor=by, ref=unit.pk)


def _spare_drafts(unit: Unit, by: Caller) -> None:
    """Only a person may have a peer's change take the place of work that was begun here."""
    own = unit.versions.filter(state=State.DRAFT).exclude(author_type=SYSTEM.type)
    if by == SYSTEM and own.exists():
        raise Conflict(_("%(id)s has a draft that was written on this hub.") % {"id": unit.pk})


def _revived(entry: Entry, content: Content, by: Caller) -> Unit | None:
    """The unit that had the name comes back under its id, if that serves nothing unreviewed."""
    unit = Unit.objects.filter(pk=entry.unit_id).first() if entry.unit_id else None
    if unit is None or (unit.namespace_id, unit.name) != (entry.namespace, entry.name):
        return None
    if unit.head.state != State.PUBLISHED or _lacks_reviews(unit.head):
        return None
    needs_reviews = hooks.required_reviews(unit.namespace, content.document)
    is_plain = unit.status == Status.DELETED and not needs_reviews
    if is_plain or content.equals(unit.head):
        return services.restore(actor=by, ref=unit.pk).unit
    return None


def _lacks_reviews(served_before: Version) -> bool:
    """Then it comes back as a draft. One that was refused does not, since a no stands."""
    clearance = reviewing.reviewer().clearance(served_before)
    return bool(clearance.waiting) and not clearance.refusals
