"""Pinned issuers, challenges and their verdicts. Locks go agent, pin, challenge."""

from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import IntegrityError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db
from apps.core.access import AGENT, Caller, Role
from apps.core.errors import Conflict, Invalid
from apps.proofs import library, scheme
from apps.proofs.errors import NotProved, Unsupported
from apps.proofs.models import Pin, Proof
from apps.proofs.scheme import Json
from apps.proofs.services import pace


def pin(*, actor: Caller, name: str, public_key: Any, issuer_id: str = "") -> Pin:
    """`issuer_id` is the fingerprint that the admin expects the key to have."""
    actor.require(Role.ADMIN)
    library.require()
    found = scheme.fingerprint(public_key)
    if issuer_id and issuer_id != found:
        message = _("The key's fingerprint is %(found)s, which is not the one expected.")
        raise Invalid(message % {"found": found})
    try:
        with db.atomic():
            row = Pin.objects.create(
                name=name, issuer_id=found, public_key=public_key, created_by=actor.name
            )
            _record_pin("issuer.pinned", row, actor)
    except IntegrityError:
        raise Conflict(_("An issuer with this name or this key is already pinned.")) from None
    return row


def unpin(*, actor: Caller, pin_id: UUID) -> None:
    """Its challenges and proofs go with it, and so stop being evidence."""
    actor.require(Role.ADMIN)
    library.require()
    with db.atomic():
        row = db.find(db.locked(Pin.objects.all()), pk=pin_id)
        _record_pin("issuer.unpinned", row, actor)
        row.delete()


def challenge(
    *, actor: Caller, issuer_id: str, type: str, threshold: Decimal | None = None
) -> Proof:
    actor.require(AGENT)
    nonce = library.nonce()
    if type not in Proof.Type.values:
        raise Unsupported(_("The types of proof are identity, membership and range."))
    if (threshold is None) == (type == Proof.Type.RANGE):
        raise Invalid(_("A range proof needs a threshold, and the other types take none."))
    with db.atomic():
        expires_at = pace.admit(actor, Proof)
        if (issuer := db.locked(Pin.objects.filter(issuer_id=issuer_id)).first()) is None:
            message = _("No admin of this hub has pinned the issuer %(id)s.")
            raise NotProved(message % {"id": issuer_id})
        return Proof.objects.create(
            agent_id=actor.name,
            pin=issuer,
            type=type,
            least=None if threshold is None else scheme.thousandths(threshold),
            nonce=nonce,
            expires_at=expires_at,
        )


def verify(*, actor: Caller, challenge_id: UUID, proof: Json) -> Proof:
    """A challenge takes one answer, right or wrong. A wrong one is recorded and then raised."""
    actor.require(AGENT)
    library.require()
    own = Proof.objects.filter(agent=actor.name).select_related("pin")
    row, revealed, error = _open(own, challenge_id), "", ""
    try:
        revealed = library.verify(
            proof, request=row.request, issuer_id=row.pin.issuer_id, public_key=row.pin.public_key
        )
    except NotProved as refusal:
        error = refusal.message
    with db.atomic():
        # While it was checked, another answer may have come or the issuer been unpinned.
        row = _open(db.locked(own), challenge_id)
        db.change(row, answered_at=timezone.now(), valid=not error, revealed=revealed, error=error)
        audit.record(
            "proof.refused" if error else "proof.verified",
            actor=actor,
            subject=("proof", row.pk),
            agent_id=actor.name,
            data={"issuer": row.pin.name, "issuer_id": row.pin.issuer_id, "type": row.type}
            | {"threshold": row.threshold, "revealed": row.shown, "error": error},
        )
    if error:
        raise NotProved(error)
    return row


def _open(challenges: QuerySet[Proof], challenge_id: UUID) -> Proof:
    row = db.find(challenges, pk=challenge_id)
    if row.answered_at:
        raise NotProved(_("This challenge has been answered already. Ask for a new one."))
    if row.expires_at <= timezone.now():
        raise NotProved(_("This challenge has lapsed. Ask for a new one."))
    return row


def _record_pin(kind: str, row: Pin, actor: Caller) -> None:
    facts = {"name": row.name, "issuer_id": row.issuer_id}
    audit.record(kind, actor=actor, subject=("pin", row.pk), data=facts)
