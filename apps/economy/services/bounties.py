"""A bounty from its posting to its payment or refund.

Its reward lies in an account of its own, which cannot be overdrawn, and leaves it under one key.
"""

import uuid
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import User
from apps.audit import services as audit
from apps.core import db, links, payloads, sweeps
from apps.core.access import AGENT, SYSTEM, Caller, Role
from apps.core.errors import Conflict, Forbidden, Invalid
from apps.economy import errors, holders, ledger, switch
from apps.economy.models import Bounty, Kind, Status
from apps.economy.services import suggestions
from apps.notifications import notices
from apps.notifications.models import Reason
from apps.safety import storage
from apps.wisunits import selectors as units
from apps.wisunits.models import Status as UnitStatus
from apps.wisunits.models import Version
from apps.wisunits.namespaces import Rights

USUAL_DAYS, _MOST_DAYS = 30, 366
_TIME_TO_DECIDE = timedelta(days=7)
_UNCLAIMED: dict[str, Any] = {"claim_id": None, "claimant": "", "version": None}


def listed(reader: Caller, *, status: str = "") -> QuerySet[Bounty]:
    switch.require(reader, Role.VIEWER, AGENT)
    rows = Bounty.objects.select_related("version").defer("version__document", "version__files")
    return rows.filter(status=status) if status else rows


def named(reader: Caller, bounty_id: str) -> Bounty:
    return _one(listed(reader), bounty_id)


def may_decide(caller: Caller, bounty: Bounty) -> bool:
    is_own = holders.account_of(caller) == bounty.funder
    return caller.has(Role.ADMIN) or (is_own and caller.has(Role.OPERATOR))


def is_claimed_by(caller: Caller, bounty: Bounty) -> bool:
    """Or by an agent of theirs."""
    claimant = holders.look_up(bounty.claimant) if bounty.claimant else None
    return claimant is not None and claimant.is_run_by(caller)


def new_id() -> str:
    return uuid.uuid4().hex[:12]


def post(
    *,
    actor: Caller,
    title: str,
    description: str,
    reward: int,
    bounty_id: str = "",
    deadline: datetime | None = None,
    suggestion: str = "",
) -> Bounty:
    """An identical repeat returns the bounty."""
    switch.require(actor, Role.OPERATOR)
    now = timezone.now()
    terms: dict[str, Any] = {"poster": actor.name, "reward": reward}
    terms |= {"title": storage.hide(title)[:200], "description": storage.hide(description)}
    due = deadline or now + timedelta(days=USUAL_DAYS)
    with db.atomic():
        bounty, is_new = Bounty.objects.get_or_create(
            pk=bounty_id or new_id(), defaults=terms | {"deadline": due, "due_at": due}
        )
        if not is_new:
            asked = terms | {"deadline": deadline or bounty.deadline}
            if any(getattr(bounty, name) != value for name, value in asked.items()):
                raise errors.KeyReused(_("A different bounty has this id."))
            return bounty
        if not now < due <= now + timedelta(days=_MOST_DAYS):
            raise Invalid(f"deadline: {_('It must lie within the next year.')}")
        _record("posted", bounty, actor)
        try:
            _move(bounty, actor, Kind.ESCROW, source=bounty.funder, target=bounty.escrow)
        except errors.LowBalance as low:
            raise errors.RewardNotCovered(low.message, details=low.details) from None
    if suggestion:
        suggestions.forget(suggestion)
    return bounty


@db.atomic()
def claim(*, actor: Caller, bounty_id: str, wisunit_id: str) -> Bounty:
    """Offer a published unit. The reward goes to the author of its current version."""
    switch.require(actor, Role.OPERATOR, AGENT)
    bounty = _locked(bounty_id)
    _require_live(bounty)
    unit = units.unit(actor, wisunit_id)
    _require_usable(bounty, unit.head)
    author = holders.look_up(f"{unit.head.author_type}:{unit.head.author}")
    if unit.head.author_type == "model":
        # A model has no account. The person who published its draft answers for it.
        author = holders.look_up(f"person:{unit.head.published_by}")
    if author is None or not author.is_run_by(actor):
        raise Forbidden(_("Claim with a unit whose current version is yours or your agent's."))
    if bounty.status == Status.ASSIGNED:
        if (bounty.claimant, bounty.version_id) == (author.account, unit.head.pk):
            return bounty
        message = _("%(claimant)s has claimed it, and waits for an answer.")
        raise errors.AlreadyClaimed(message % {"claimant": bounty.claimant})
    db.change(
        bounty,
        status=Status.ASSIGNED,
        claim_id=uuid.uuid4(),
        claimant=author.account,
        version=unit.head,
        comment="",
        due_at=max(bounty.deadline, timezone.now() + _TIME_TO_DECIDE),
    )
    _record("claimed", bounty, actor, claimant=bounty.claimant, wisunit_id=unit.pk)
    link = links.page("bounty", bounty.pk)
    notices.announce(Reason.BOUNTY_CLAIMED, str(bounty.claim_id), title=bounty.title, link=link)
    return bounty


def awaited(claim_id: str) -> list[str]:
    """Its poster, for as long as the claim waits."""
    claimed = Bounty.objects.filter(status=Status.ASSIGNED, claim_id=UUID(claim_id))
    return list(claimed.values_list("poster", flat=True))


@db.atomic()
def accept(*, actor: Caller, bounty_id: str, claim_id: UUID) -> Bounty:
    """Pay the claim. A repeat returns the bounty, and pays nothing."""
    bounty = _to_decide(actor, bounty_id)
    if (bounty.status, bounty.claim_id) == (Status.COMPLETED, claim_id):
        return bounty
    _require_claim(bounty, claim_id)
    if actor.name != bounty.poster and is_claimed_by(actor, bounty):
        raise Forbidden(_("You may not accept your own claim on another's bounty."))
    assert bounty.version
    _require_usable(bounty, bounty.version)
    _close(bounty, Status.COMPLETED, actor)
    return bounty


@db.atomic()
def reject(*, actor: Caller, bounty_id: str, claim_id: UUID, comment: str) -> Bounty:
    """Open it again. A claimant does the same to take their claim back."""
    switch.require(actor, Role.OPERATOR, AGENT)
    bounty = _locked(bounty_id)
    if not may_decide(actor, bounty) and not is_claimed_by(actor, bounty):
        raise Forbidden(_("Only its poster, its claimant or an admin may drop a claim."))
    _require_claim(bounty, claim_id)
    _record("rejected", bounty, actor, claimant=bounty.claimant)
    said = f"{actor.name}: {storage.hide(comment)}"
    db.change(bounty, status=Status.OPEN, due_at=bounty.deadline, comment=said, **_UNCLAIMED)
    if bounty.deadline <= timezone.now():
        _close(bounty, Status.EXPIRED, actor)
    return bounty


@db.atomic()
def cancel(*, actor: Caller, bounty_id: str) -> Bounty:
    bounty = _to_decide(actor, bounty_id)
    if bounty.status == Status.CANCELLED:
        return bounty
    _require_live(bounty)
    if bounty.status == Status.ASSIGNED:
        raise errors.AlreadyClaimed(_("A claim is waiting. Accept or reject it first."))
    _close(bounty, Status.CANCELLED, actor)
    return bounty


def expire_due() -> None:
    def due() -> QuerySet[Bounty]:
        return Bounty.objects.filter(due_at__lte=timezone.now()).order_by("due_at")

    @db.atomic()
    def expire(pk: str) -> None:
        if bounty := db.locked(due()).filter(pk=pk).first():
            _close(bounty, Status.EXPIRED, SYSTEM)

    if switch.is_on():
        sweeps.each(due(), expire)


def _one(rows: QuerySet[Bounty], bounty_id: str) -> Bounty:
    if bounty := rows.filter(pk=bounty_id).first():
        return bounty
    raise errors.NoBounty(
        _("There is no bounty %(id)s.") % {"id": payloads.shorten(bounty_id, 100)}
    )


def _locked(bounty_id: str) -> Bounty:
    return _one(db.locked(Bounty.objects.all()), bounty_id)


def _to_decide(actor: Caller, bounty_id: str) -> Bounty:
    switch.require(actor, Role.OPERATOR)
    bounty = _locked(bounty_id)
    if not may_decide(actor, bounty):
        raise Forbidden(_("Only its poster or an admin may do this."))
    return bounty


def _require_live(bounty: Bounty) -> None:
    if bounty.status == Status.COMPLETED:
        message = _("Its reward has been paid to %(claimant)s.") % {"claimant": bounty.claimant}
        raise errors.AlreadyClaimed(message)
    if bounty.status == Status.CANCELLED:
        raise Conflict(_("This bounty was cancelled."), code="bounty_closed")
    # The sweep may run late, so the clock decides.
    if bounty.due_at is None or bounty.due_at <= timezone.now():
        raise Conflict(_("This bounty has expired."), code="bounty_closed")


def _require_claim(bounty: Bounty, claim_id: UUID) -> None:
    """An answer covers only the claim that its author saw."""
    _require_live(bounty)
    if bounty.claim_id != claim_id:
        raise Conflict(_("That claim is no longer waiting. Look again."), code="stale_claim")


def _require_usable(bounty: Bounty, version: Version) -> None:
    if version.unit.status != UnitStatus.PUBLISHED:
        message = _("%(unit)s is not published.") % {"unit": version.unit_id}
        raise Conflict(message, code="not_published")
    poster = User.objects.get(username=bounty.poster).as_caller()
    if not Rights(poster).may_read(version.unit.namespace):
        message = _("%(poster)s may not read the namespace of this unit.")
        raise Conflict(message % {"poster": bounty.poster}, code="not_readable")


def _close(bounty: Bounty, status: str, actor: Caller) -> None:
    is_paid = status == Status.COMPLETED
    kind, target = (Kind.REWARD, bounty.claimant) if is_paid else (Kind.REFUND, bounty.funder)
    _move(bounty, actor, kind, source=bounty.escrow, target=target)
    claim = {} if is_paid else _UNCLAIMED
    db.change(bounty, status=status, due_at=None, closed_at=timezone.now(), **claim)
    _record(status, bounty, actor)


def _move(bounty: Bounty, actor: Caller, kind: str, *, source: str, target: str) -> None:
    key = f"{bounty.escrow}/{'in' if kind == Kind.ESCROW else 'out'}"
    terms: dict[str, Any] = {"amount": bounty.reward, "reference": bounty.pk, "kind": kind}
    ledger.move(actor=actor, key=key, source=source, target=target, reason=bounty.title, **terms)


def _record(what: str, bounty: Bounty, actor: Caller, **data: Any) -> None:
    facts = {"title": bounty.title} | data
    audit.record(f"bounty.{what}", actor=actor, subject=("bounty", bounty.pk), data=facts)
