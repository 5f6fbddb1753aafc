from collections.abc import Collection
from typing import Any

from django.db.models import Max, QuerySet
from django.utils import timezone

from apps.core.access import AGENT, Caller, Role
from apps.proofs import library, scheme
from apps.proofs.models import Credential, Issuer, Pin, Proof
from apps.trust.selectors import WINDOW

_SHOWN_IN_AN_OFFER = 6


def issuer(reader: Caller) -> dict[str, Any]:
    _admit(reader)
    row = Issuer.objects.first()
    return {
        "status": row.status if row else "off",
        "issuer_id": row.issuer_id if row else "",
        "public_key": row.public_key if row else None,
        "error": row.error if row else "",
    }


def pins(reader: Caller) -> QuerySet[Pin]:
    reader.require(Role.VIEWER)
    library.require()
    return Pin.objects.all()


def credentials(reader: Caller) -> QuerySet[Credential]:
    """Those that were issued."""
    _admit(reader)
    rows = Credential.objects.exclude(issued_at=None)
    return rows.filter(agent=reader.name) if reader.is_agent else rows


def proofs(reader: Caller, agent_id: str = "") -> QuerySet[Proof]:
    """The challenges that were answered."""
    _admit(reader)
    rows = Proof.objects.exclude(answered_at=None).select_related("pin").defer("pin__public_key")
    rows = rows.filter(agent=agent_id) if agent_id else rows
    return rows.filter(agent=reader.name) if reader.is_agent else rows


def evidence(agent_ids: Collection[str]) -> dict[str, list[dict[str, Any]]]:
    """What each agent has proved within trust's window. Of its thresholds, the latest counts."""
    valid = Proof.objects.filter(
        agent__in=agent_ids, valid=True, answered_at__gt=timezone.now() - WINDOW
    )
    claims = valid.values("agent", "pin__name", "pin__issuer_id", "type", "revealed", "least")
    found: dict[str, dict[tuple[str, ...], dict[str, Any]]] = {}
    for claim in claims.annotate(latest=Max("answered_at")).order_by("-latest"):
        kind, least = claim["type"], claim["least"]
        found.setdefault(claim["agent"], {}).setdefault(
            (claim["pin__issuer_id"], kind, claim["revealed"]),
            {
                "issuer": claim["pin__name"],
                "issuer_id": claim["pin__issuer_id"],
                "type": kind,
                "threshold": None if least is None else least / 1000,
                "revealed": {scheme.REVEALS[kind]: claim["revealed"]},
                "verified_at": claim["latest"].isoformat(),
            },
        )
    return {agent: list(own.values())[:_SHOWN_IN_AN_OFFER] for agent, own in found.items()}


def _admit(reader: Caller) -> None:
    reader.require(Role.VIEWER, AGENT)
    library.require()
