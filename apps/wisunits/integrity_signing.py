"""A version is hashed when it is stored, and signed once it is published under its number."""

from datetime import UTC, datetime
from typing import Any

from apps.core import crypto
from apps.skills import signatures
from apps.wisunits.models import Version


def hash_of(document: Any, files: dict[str, Any]) -> str:
    return signatures.audit_hash(signatures.content_of(document, files))


def statement(version: Version, number: str, at: datetime) -> signatures.Statement:
    signed_at = at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return signatures.Statement(version.unit_id, number, version.audit_hash, signed_at)


def signed(version: Version, number: str, at: datetime) -> dict[str, Any]:
    """The fields that hold its signature."""
    signature = crypto.sign(statement(version, number, at).encode())
    return {"signature": signature, "public_key": crypto.public_key(), "signed_at": at}
