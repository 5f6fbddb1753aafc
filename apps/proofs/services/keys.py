"""The hub's own key. Finding its primes takes many seconds, so a worker does it."""

from datetime import timedelta

from celery import current_app
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.audit import services as audit
from apps.core import broker, crypto, db
from apps.core.access import SYSTEM, Caller, Role
from apps.proofs import library, scheme
from apps.proofs.errors import Unsupported
from apps.proofs.models import Issuer

TASK = "proofs.generate_key"

# After this long its worker is taken for dead. If it is only slow, the first key to be stored wins.
_PATIENCE = timedelta(minutes=5)


def request(*, actor: Caller) -> None:
    """Have a key generated, unless there is one or one is under way."""
    actor.require(Role.ADMIN)
    library.require()
    with db.atomic():
        rows = db.locked(Issuer.objects.all())
        issuer, is_new = rows.get_or_create(slot=1, defaults={"created_by": actor.name})
        if is_new or issuer.status == "failed":
            db.change(issuer, error="", claimed_at=None)
            audit.record("issuer.requested", actor=actor, subject=("issuer", issuer.pk))
            transaction.on_commit(send_due, robust=True)


def delete(*, actor: Caller) -> None:
    """Stop issuing. Credentials already issued hold wherever the key is still pinned."""
    actor.require(Role.ADMIN)
    library.require()
    with db.atomic():
        if issuer := db.locked(Issuer.objects.all()).first():
            facts = {"issuer_id": issuer.issuer_id}
            audit.record("issuer.deleted", actor=actor, subject=("issuer", issuer.pk), data=facts)
            issuer.delete()


def send_due() -> None:
    if _due().exists():
        broker.queue(current_app.tasks[TASK])


def generate() -> None:
    with db.atomic():
        if (issuer := db.locked(_due()).first()) is None:
            return
        db.change(issuer, claimed_at=timezone.now())
    waiting = Issuer.objects.filter(pk=issuer.pk, issuer_id="")
    try:
        public_key, key_proof, private_key = library.generate_key()
    except Unsupported as error:
        with db.atomic():
            if waiting.update(error=error.message):
                audit.record("issuer.failed", actor=SYSTEM, subject=("issuer", issuer.pk))
        return
    issuer_id = scheme.fingerprint(public_key)
    with db.atomic():
        if waiting.update(
            issuer_id=issuer_id,
            public_key=public_key,
            key_proof=key_proof,
            sealed_key=crypto.encrypt(private_key, context=issuer.context),
            error="",
        ):
            facts = {"issuer_id": issuer_id}
            audit.record("issuer.ready", actor=SYSTEM, subject=("issuer", issuer.pk), data=facts)


def _due() -> QuerySet[Issuer]:
    is_free = Q(claimed_at=None) | Q(claimed_at__lt=timezone.now() - _PATIENCE)
    return Issuer.objects.filter(is_free, issuer_id="", error="")
