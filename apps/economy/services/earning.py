"""Paying authors. It follows the sealed audit log, so using a unit waits for none of it.

Each award has a key of its own, so any number of processes may follow at once.
"""

import logging
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.db.models import Q

from apps.audit.models import Event
from apps.audit.selectors import sealed_up_to
from apps.configuration import in_force
from apps.core import db
from apps.core.access import SYSTEM
from apps.core.errors import Conflict
from apps.economy import amounts, errors, holders, ledger, quality, switch
from apps.economy.holders import Holder
from apps.economy.models import HUB, Bookmark, Kind, Transfer
from apps.executions.models import Execution
from apps.runs.models import Run
from apps.runs.services import loading
from apps.verification.models import Review
from apps.wisunits.models import ReviewLevel, State, Unit, Version

logger = logging.getLogger(__name__)

# Of one step: how far it looks ahead in the log, and how many events it weighs.
_REACH, _BATCH = 20_000, 200
_SWITCHED = Q(kind__in=["setting.changed", "setting.reset"], subject_id=switch.SETTING)


def is_due() -> bool:
    return switch.is_on() and (start := _bookmark()) is not None and start < sealed_up_to()


def step() -> bool:
    """Pay for the next stretch of the log. True if it stopped short of the end."""
    if not switch.is_on() or (start := _bookmark()) is None or start >= (head := sealed_up_to()):
        return False
    end = min(head, start + _REACH)
    ahead = Event.objects.filter(position__gt=start, position__lte=end).order_by("position")
    events = list(ahead.filter(Q(kind__in=list(_WEIGH)) | _SWITCHED)[:_BATCH])
    for event in events:
        if weigh := _WEIGH.get(event.kind):
            weigh(event)
        elif not event.data["new"]:
            return _advance(_end_of_pause(event))
    reached = events[-1].position if len(events) == _BATCH else end
    return _advance(reached) and reached != head


def _bookmark() -> int | None:
    """The first one is where an admin first turned credits on, or else now."""
    if bookmark := Bookmark.objects.first():
        return bookmark.position
    first = next((e for e in Event.objects.filter(_SWITCHED).order_by("id") if e.data["new"]), None)
    if first and first.position is None:
        # It is not sealed yet, so nothing after it is.
        return None
    with db.atomic():
        start = {"position": first.position if first else sealed_up_to()}
        return Bookmark.objects.get_or_create(pk=1, defaults=start)[0].position


def _end_of_pause(turned_off: Event) -> int | None:
    """Where to go on. What happened while credits were off earns nothing."""
    # This process may not have heard yet that they are off.
    in_force.refresh()
    is_on, head = switch.is_on(), sealed_up_to()
    later = Event.objects.filter(_SWITCHED, pk__gt=turned_off.pk).order_by("id")
    if turned_on := next((event for event in later if event.data["new"]), None):
        return turned_on.position
    # Without an event, it was the environment that turned them on.
    return head if is_on else None


@db.atomic()
def _advance(position: int | None) -> bool:
    return bool(Bookmark.objects.filter(position__lt=position or 0).update(position=position))


def _verified(event: Event) -> None:
    """Anybody can have any number of units pass L1, or their own review, so those earn nothing."""
    reviews = Review.objects.select_related("version").defer("version__document")
    review = reviews.filter(pk=event.data["verification_id"]).first()
    if review is None or "peer" in review.terms:
        return
    if not (author := _author(review.version.unit_id)):
        return
    by_others = review.opinions.filter(approves=True).exclude(reviewer=author.person).exists()
    by_models = review.level == ReviewLevel.MODELS and not review.opinions.exists()
    if by_others or by_models:
        credits = settings.WISHUB_CREDITS_FOR_VERIFICATION
        _award(Kind.VERIFICATION, review.version, author, credits, reason=review.level)


def _loaded(event: Event) -> None:
    _used(event.data["version_id"], f"{event.actor_type}:{event.actor}", event.run_id)


def _executed(event: Event) -> None:
    firsts = Execution.objects.filter(pk=event.subject_id, replay_of=None)
    if found := firsts.values_list("version", "actor_type", "actor", "run_id").first():
        version_id, actor_type, actor, run_id = found
        _used(version_id, f"{actor_type}:{actor}", run_id)


def _used(version_id: object, account: str, run_id: object) -> None:
    served = Version.objects.filter(state__in=[State.PUBLISHED, State.WITHDRAWN])
    version = served.filter(pk=str(version_id)).only("unit", "digest").first()
    if version is None or not (user := holders.look_up(account)):
        return
    if not (author := _author(version.unit_id)) or author.person == user.person:
        return
    if run_id and Run.objects.filter(pk=str(run_id), owner__username=author.person).exists():
        return
    _award(Kind.USE, version, author, settings.WISHUB_CREDITS_FOR_USE, by=user.person)


def _author(unit_id: str) -> Holder | None:
    """Whoever saved its first version, so that an edit does not take its earnings over."""
    first = Version.objects.filter(unit=unit_id).order_by("created_at")
    kind, name, origin = first.values_list("author_type", "author", "unit__created_by")[0]
    # The admin who settles a conflict saves a peer's unit, but did not write it.
    author = None if origin.startswith("hub:") else holders.look_up(f"{kind}:{name}")
    return author if author and author.is_active else None


def _award(
    kind: str, version: Version, author: Holder, credits: int, *, by: str = "", reason: str = ""
) -> None:
    def key(unit_id: str) -> str:
        return f"{kind}:{unit_id}/{by}"

    # A copy, or a unit that was deleted and made again, has had its turn.
    twins = {version.unit_id}
    twins.update(Unit.objects.filter(digest=version.digest).values_list("pk", flat=True))
    if Transfer.objects.filter(key__in=[key(pk) for pk in twins]).exists():
        return
    # A copy of another's work would be paid in the original's place.
    alike = Version.objects.filter(unit__in=twins, digest=version.digest).order_by("created_at")
    if _author(alike.values_list("unit", flat=True)[0]) != author:
        return
    multiplier = quality.of(author.agent).quality.multiplier if author.agent else 1
    if not (amount := int(credits * amounts.ONE * multiplier)):
        return
    notes = [by and f"by {by}", reason, "" if multiplier == 1 else f"×{multiplier}"]
    try:
        # Another process may have paid it a moment ago, at another tier.
        with suppress(errors.KeyReused):
            ledger.move(
                actor=SYSTEM,
                key=key(version.unit_id),
                kind=kind,
                source=HUB,
                target=author.account,
                amount=amount,
                reference=version.unit_id,
                reason=" ".join(filter(None, notes)),
            )
    except Conflict as error:
        logger.warning("%s was not paid for %s: %s", author.account, version.unit_id, error)


_WEIGH: dict[str, Callable[[Event], None]] = {
    "verification.passed": _verified,
    "execution.succeeded": _executed,
    loading.EVENT: _loaded,
}
