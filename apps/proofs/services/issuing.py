"""An offer, the holder's blinded request, and the credential."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents import selectors as agents
from apps.audit import services as audit
from apps.core import crypto, db
from apps.core.access import AGENT, Caller
from apps.core.errors import Conflict
from apps.proofs import library, scheme
from apps.proofs.errors import NotIssued
from apps.proofs.models import Credential, Issuer
from apps.proofs.scheme import Json
from apps.proofs.services import pace
from apps.trust import scoring
from apps.trust import selectors as trust


def offer(*, actor: Caller, task_type: str) -> dict[str, Any]:
    actor.require(AGENT)
    library.require()
    issuer = _ready(Issuer.objects.all())
    made = library.offer(issuer.issuer_id, issuer.key_proof or {})
    with db.atomic():
        row = Credential.objects.create(
            expires_at=pace.admit(actor, Credential),
            agent_id=actor.name,
            issuer_id=issuer.issuer_id,
            task_type=task_type,
            nonce=made["nonce"],
        )
    return {
        "offer_id": row.pk,
        "issuer_id": issuer.issuer_id,
        "expires_at": row.expires_at,
        "offer": made,
        "schema": scheme.SCHEMA,
        "definition": scheme.definition(issuer.public_key or {}),
    }


def issue(*, actor: Caller, offer_id: UUID, request: Json) -> tuple[Credential, Json]:
    """Every value that is signed comes from the hub's own records."""
    actor.require(AGENT)
    library.require()
    issuer = _ready(Issuer.objects.all())
    own = Credential.objects.filter(agent=actor.name)
    row, agent = _open(own, offer_id, issuer), agents.agent(actor, actor.name)
    standing = trust.standing_of(agent.pk, agent.owner_id, row.task_type)
    score = scheme.thousandths(scoring.score(trust.evidence(standing)))
    now = timezone.now()
    expiry = now.replace(second=0, microsecond=0) + timedelta(days=settings.WISHUB_CREDENTIAL_DAYS)
    texts = {"agent_id": agent.pk, "agent_type": agent.type, "task_type": row.task_type}
    credential = library.sign(
        public_key=issuer.public_key or {},
        private_key=crypto.decrypt(issuer.sealed_key, context=issuer.context),
        offer=library.offer(issuer.issuer_id, issuer.key_proof or {}) | {"nonce": row.nonce},
        request=request,
        values={name: scheme.raw(name, text) for name, text in texts.items()}
        | {"trust": str(score), "expires": str(scheme.minutes(expiry))},
    )
    with db.atomic():
        # While it was signed, the key may have been deleted or the offer taken.
        issuer = _ready(db.locked(Issuer.objects.all()))
        row = _open(db.locked(own), offer_id, issuer)
        db.change(row, trust=score, issued_at=now, expires_at=expiry)
        audit.record(
            "credential.issued",
            actor=actor,
            subject=("credential", row.pk),
            agent_id=agent.pk,
            data={"issuer_id": row.issuer_id, "task_type": row.task_type, "trust": row.score}
            | {"expires_at": expiry.isoformat()},
        )
    return row, credential


def _ready(issuers: QuerySet[Issuer]) -> Issuer:
    issuer = issuers.first()
    if issuer and issuer.status == "ready":
        return issuer
    if issuer and issuer.status == "generating":
        message = _("This hub's issuer key is still being generated. Try again in a minute.")
    else:
        message = _("This hub issues no credentials. An admin can start under Policy, Proofs.")
    raise Conflict(message, code=NotIssued.code)


def _open(offers: QuerySet[Credential], offer_id: UUID, issuer: Issuer) -> Credential:
    row = db.find(offers, pk=offer_id)
    if row.issued_at or row.expires_at <= timezone.now() or row.issuer_id != issuer.issuer_id:
        raise NotIssued(_("This offer was taken or has lapsed. Ask for a new one."))
    return row
