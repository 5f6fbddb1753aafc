"""Starting reviews, and saying whether a version may be published."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from apps.accounts.models import User
from apps.core import db, payloads
from apps.core.access import AGENT, Caller, Role
from apps.core.errors import Forbidden, TooMany
from apps.inference import chat
from apps.safety import storage
from apps.trust import services as trust
from apps.verification import clearing, course, errors, selectors, terms, work
from apps.verification.clearing import clearance
from apps.verification.models import DECIDED, OPEN, Review, Status, Submission
from apps.verification.work import try_now
from apps.wisunits import registry
from apps.wisunits.models import Namespace, ReviewLevel, State, Version
from apps.wisunits.namespaces import Rights
from apps.wisunits.reviewing import Clearance

__all__ = [
    "Clearance",
    "abandon",
    "begin",
    "cancel",
    "clearance",
    "credit",
    "override",
    "reconsider",
    "start",
    "try_now",
]

_WAITING_PER_AGENT = 100
# A request names its expert in the place of a group.
_LONGEST_NAME = 99


def begin(version: Version, *, actor: Caller, then_publish: bool = False) -> None:
    """Open L1, and in their turn the reviews that it needs. Called under the registry's lock."""
    if version.state in clearing.UNPUBLISHED:
        if then_publish:
            _supersede(version, actor)
        wish = {"publisher": actor.name, "error": ""} if then_publish else {}
        Submission.objects.update_or_create(version=version, defaults=wish)
    automatic = clearing.positions(version)[0]
    if not (automatic.decided or automatic.under_way):
        _check_room(actor)
        course.open_review(version, automatic.level, terms.usual(automatic.level, version), actor)
    course.advance(version, actor)


def abandon(version: Version, *, actor: Caller) -> None:
    course.abandon(version, actor)


def credit(version: Version) -> None:
    """A person has published a run's draft. Anything trivial passes L1, so only now it counts."""
    checked = clearing.positions(version)[0].decided
    if version.run_id and checked and checked.status == Status.PASSED and checked.score:
        trust.record_check(version.run_id, version.pk, checked.score)


def reconsider(namespace: Namespace) -> None:
    """Its requirements have changed, or a unit has moved in."""
    registry.lock()
    waiting = Submission.objects.filter(
        version__unit__namespace=namespace, version__state__in=clearing.UNPUBLISHED
    )
    for version_id in list(waiting.values_list("pk", flat=True)):
        course.advance(Version.objects.select_related("unit__namespace").get(pk=version_id))


def start(
    *, actor: Caller, wisunit_id: str, level: str, version: str | None = None, **given: Any
) -> Review:
    """`given` replaces the level's usual terms. A repeat returns the review that is under way."""
    actor.require(Role.OPERATOR, *([AGENT] if level == ReviewLevel.AUTOMATIC else []))
    with db.atomic():
        registry.lock()
        found = _reviewable(actor, wisunit_id, version)
        asked = _checked(level, found, terms.usual(level, found) | given)
        position = clearing.positions(found)[ReviewLevel.values.index(level)]
        if (review := position.under_way) and review.terms != asked:
            message = _("An %(level)s review with other terms is under way.") % {"level": level}
            raise errors.WrongState(message, details={"verification_id": str(review.pk)})
        if review is None and not position.may_open:
            message = _("This review has refused the version. Write another, or have it overruled.")
            raise errors.WrongState(message)
        if review is None:
            # Where the namespace needs it, a person stands in.
            if level == ReviewLevel.MODELS and not (chat.is_set() or position.is_required):
                raise errors.NoModel(chat.advice())
            _check_room(actor)
            review = course.open_review(found, level, asked, actor)
    if level == ReviewLevel.AUTOMATIC:
        work.try_now(found)
    return review


@db.atomic()
def cancel(*, actor: Caller, review_id: UUID) -> Review:
    actor.require(Role.OPERATOR)
    review = course.locked(selectors.review(actor, review_id).pk)
    Rights(actor).require_write(review.version.unit.namespace)
    if not review.is_open:
        raise errors.WrongState(_("This review has ended."))
    # Or its author could start afresh whenever it went badly.
    if review.opinions.filter(approves=False).exists() or review.result.get("model_results"):
        actor.require(Role.ADMIN)
    course.end(review, Status.CANCELLED, actor, error=f"{actor.name} cancelled it.")
    return review


@db.atomic()
def override(*, actor: Caller, wisunit_id: str, reason: str, version: str | None = None) -> Review:
    """An admin's own arbitration, which clears all that stands in the version's way now."""
    actor.require(Role.ADMIN)
    registry.lock()
    found = _reviewable(actor, wisunit_id, version)
    levels = [each.level for each in clearing.positions(found) if each.blocks or each.is_refused]
    if not levels:
        raise errors.WrongState(_("No review stands in this version's way."))
    for review in found.reviews.filter(
        status__in=OPEN, level__in=[*levels, ReviewLevel.ARBITRATION]
    ):
        course.end(review, Status.CANCELLED, actor, error=f"{actor.name} overrode it.")
    review = found.reviews.create(
        level=ReviewLevel.ARBITRATION,
        terms={"reason": storage.hide(reason), "evidence": [], "override": True},
        requested_by=actor.name,
    )
    course.record(review, "overridden", actor, overruled=levels)
    course.end(review, Status.PASSED, actor, result={"overruled": levels}, verified_by=actor.name)
    course.advance(found)
    return review


def _supersede(version: Version, actor: Caller) -> None:
    """Or what they asked to publish earlier could pass first, and shut out its own correction."""
    own = Submission.objects.filter(version__unit=version.unit_id, publisher=actor.name)
    own = own.filter(version__state=State.DRAFT).exclude(version=version)
    for earlier in own.select_related("version"):
        course.abandon(earlier.version, actor, "A later draft took its version's place.")
        earlier.delete()


def _reviewable(actor: Caller, ref: str, which: str | None) -> Version:
    found = selectors.version(actor, ref, which)
    if not actor.is_agent:
        Rights(actor).require_write(found.unit.namespace)
    elif not found.is_by(actor):
        raise Forbidden(_("An agent may have only its own versions checked."))
    if found.state == State.DISCARDED:
        raise errors.WrongState(_("That version was discarded."))
    return found


def _check_room(actor: Caller) -> None:
    own = Review.objects.filter(status=Status.PENDING, requested_by=actor.name)
    if actor.is_agent and own.count() >= _WAITING_PER_AGENT:
        message = f"An agent may have {_WAITING_PER_AGENT} versions waiting for their checks."
        raise TooMany(message, details={"limit": _WAITING_PER_AGENT})


def _checked(level: str, version: Version, asked: dict[str, Any]) -> dict[str, Any]:
    if level == ReviewLevel.AUTOMATIC:
        return {"checks": _among("checks", asked["checks"], terms.CHECKS + terms.EXTRA_CHECKS)}
    if level == ReviewLevel.MODELS:
        if asked["models"] and not terms.models():
            raise errors.NoModel(chat.advice())
        models = _among("models", asked["models"], terms.models())
        return (
            asked | {"models": models} | ({"is_partial": True} if models != terms.models() else {})
        )
    if level == ReviewLevel.EXPERTS:
        return asked | {"expert_ids": _experts(version, asked["domain"], asked["expert_ids"])}
    if level == ReviewLevel.ARBITRATION:
        if version.reviews.filter(status__in=DECIDED).count() < terms.EARLIER_REVIEWS:
            raise errors.TooEarly(_("Arbitration needs two earlier reviews of this version."))
        return dict(storage.hide(asked))
    return asked


def _among(field: str, names: Sequence[str], known: Sequence[str]) -> list[str]:
    if unknown := [name for name in names if name not in known]:
        facts = {"name": payloads.shorten(unknown[0], 80), "known": ", ".join(known)}
        raise errors.Unsupported(f"{field}: {_('“%(name)s” is not one of: %(known)s.') % facts}")
    return [name for name in known if name in names]


def _experts(version: Version, domain: str, names: Sequence[str]) -> list[str]:
    if (own := version.document.get("domain", domain)) != domain:
        message = _("This unit needs experts of its own domain, %(domain)s.") % {"domain": own}
        raise errors.NoExpert(message)
    group = terms.experts_group(domain)
    members = User.objects.filter(groups__name=group, is_active=True)
    experts = {each.username: each.as_caller() for each in members}
    for name in names:
        person = experts.get(name)
        if person is None or len(name) > _LONGEST_NAME:
            message = _("%(name)s is not in the group %(group)s.")
        elif version.is_by(person):
            message = _("%(name)s wrote this version, and so cannot review it.")
        elif not (person.has(Role.OPERATOR) or person.has(Role.APPROVER)):
            message = _("%(name)s needs the role operator or approver to answer.")
        elif not Rights(person).may_read(version.unit.namespace):
            message = _("%(name)s may not read this unit.")
        else:
            continue
        raise errors.NoExpert(message % {"name": name, "group": group})
    return sorted(set(names))
