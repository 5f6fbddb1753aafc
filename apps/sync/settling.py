"""A person's choice between this hub's version of a unit and a peer's."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db
from apps.core.access import Caller, Role
from apps.sync import arrivals, held, log, receiving, references, selectors
from apps.sync.errors import OutOfStep
from apps.sync.models import Conflict
from apps.wisunits import comparing, registry
from apps.wisunits.models import Version

OURS, THEIRS = "ours", "theirs"


@dataclass(frozen=True)
class Sides:
    conflict: Conflict
    # Either is None where the unit is deleted. Theirs is not stored.
    ours: Version | None
    theirs: Version | None
    changes: list[comparing.Change]


def unsettled(reader: Caller) -> QuerySet[Conflict]:
    """A draft that has been published since is a conflict no longer."""
    reader.require(Role.ADMIN)
    if Conflict.objects.exists():
        log.catch_up()
        held.follow_reviews()
    return selectors.conflicts(reader)


def sides(reader: Caller, conflict_id: UUID) -> Sides:
    unsettled(reader)
    conflict = selectors.conflict(reader, conflict_id)
    ours, content = conflict.entry.version, arrivals.prepared(conflict.change).content
    if content is None:
        return Sides(conflict, ours, None, [])
    theirs = Version(number=conflict.number, **vars(content))
    shown = ours and Version(document=references.outgoing(ours.document), files=ours.files)
    return Sides(conflict, ours, theirs, comparing.compare(shown, theirs))


def settle(*, actor: Caller, conflict_id: UUID, keep: str, revision: str | None = None) -> str:
    """`revision` is this hub's, as the person saw it. The choice travels like any change."""
    arrival = arrivals.prepared(selectors.conflict(actor, conflict_id).change)
    with db.atomic():
        registry.lock()
        entry = log.refresh([arrival.slot])[arrival.slot]
        conflict = selectors.conflict(actor, conflict_id)
        if revision not in (None, entry.revision):
            raise OutOfStep(_("The unit has changed on this hub since you looked. Look again."))
        if keep == THEIRS:
            outcome = receiving.apply(conflict.peer, arrival, actor)
        else:
            log.revise(entry, replacing=[arrival.revision, *arrival.history])
            outcome = "unchanged"
        facts = {"conflict_id": str(conflict_id), "kept": keep}
        audit.record("sync.settled", actor=actor, subject=("sync", conflict.peer.name), data=facts)
    return outcome
