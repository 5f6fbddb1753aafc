"""What a credential holds and what each proof asks of it, as AnonCreds documents.

`wishub.client.proofs` builds the same requests, so that a holder need not trust a verifier's.
"""

import hashlib
import re
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from apps.core import payloads
from apps.core.errors import Invalid

Json = dict[str, Any]

SCHEMA_ID = "wishub:schema:agent:1"
LINK_SECRET = "master_secret"
ATTRIBUTES = ("agent_id", "agent_type", "task_type", "trust", "expires")
SCHEMA: Json = {
    "name": "wishub-agent",
    "version": "1",
    "issuerId": "wishub:hub",
    "attrNames": list(ATTRIBUTES),
}
# The one attribute that each type of proof shows.
REVEALS = {"identity": "agent_id", "membership": "agent_type", "range": "task_type"}

_KEY_NUMBER = re.compile(r"[1-9][0-9]{0,699}")
_LEAST_MODULUS_BITS = 2048


def thousandths(score: float | Decimal) -> int:
    """Predicates compare whole numbers. Rounding down proves no more than is true."""
    return int(Decimal(str(score)) * 1000)


def minutes(moment: datetime) -> int:
    """Predicates have 32 bits, which seconds outgrow in 2038."""
    return int(moment.timestamp()) // 60


def raw(attribute: str, text: str) -> str:
    """Bare digits would be signed as a number, and then agent 007 could pass for agent 7."""
    return f"{attribute}:{text}"


def key_id(issuer_id: str) -> str:
    return f"wishub:key:{issuer_id}"


def definition(public_key: Json) -> Json:
    return {
        "schemaId": SCHEMA_ID,
        "issuerId": SCHEMA["issuerId"],
        "type": "CL",
        "tag": "1",
        "value": {"primary": public_key},
    }


def fingerprint(public_key: Any) -> str:
    """An issuer's id. Refuses whatever is not a key for this schema."""
    if not _is_key(public_key):
        raise Invalid(_("This is not the public key of a hub that issues credentials."))
    return hashlib.sha256(payloads.canonical(public_key).encode()).hexdigest()


def request(*, kind: str, issuer_id: str, nonce: str, until: datetime, least: int | None) -> Json:
    """The credential must last as long as the challenge, which says nothing more of its expiry."""
    only = {"restrictions": [{"cred_def_id": key_id(issuer_id)}]}
    bounds = {"expires": minutes(until) + 1} | ({} if least is None else {"trust": least})
    return {
        "name": kind,
        "version": "1",
        "nonce": nonce,
        "requested_attributes": {REVEALS[kind]: {"name": REVEALS[kind]} | only},
        "requested_predicates": {
            name: {"name": name, "p_type": ">=", "p_value": bound} | only
            for name, bound in bounds.items()
        },
    }


def _is_key(key: Any) -> bool:
    if not (isinstance(key, dict) and key.keys() == {"n", "s", "r", "rctxt", "z"}):
        return False
    if not (isinstance(key["r"], dict) and key["r"].keys() == {*ATTRIBUTES, LINK_SECRET}):
        return False
    numbers = [key["n"], key["s"], key["rctxt"], key["z"], *key["r"].values()]
    return (
        all(isinstance(each, str) and _KEY_NUMBER.fullmatch(each) for each in numbers)
        and int(key["n"]).bit_length() >= _LEAST_MODULUS_BITS
    )
