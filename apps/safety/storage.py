"""How a value that may hold secrets is stored: masked for people, encrypted whole for its agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from apps.core import crypto, payloads
from apps.safety.masking import mask


@dataclass(frozen=True)
class Kept:
    shown: Any
    # Empty when `shown` is the whole value.
    sealed: str
    secrets: dict[str, str] = field(repr=False)


def protect(value: Any, *, context: str, known: Mapping[str, str] | None = None) -> Kept:
    masked = mask(value, known)
    shown = payloads.storable(masked.value)
    if shown == value:
        return Kept(shown, "", {})
    return Kept(shown, seal(value, context=context, secrets=masked.secrets), masked.secrets)


def seal(value: Any, *, context: str, secrets: Mapping[str, str] | None = None) -> str:
    return crypto.encrypt({"value": value, "secrets": secrets or {}}, context=context)


def reveal(shown: Any, sealed: str, *, context: str) -> Any:
    return crypto.decrypt(sealed, context=context)["value"] if sealed else shown


def secrets_in(sealed: str, *, context: str) -> dict[str, str]:
    return dict(crypto.decrypt(sealed, context=context)["secrets"]) if sealed else {}


def hide(value: Any, known: Mapping[str, str] | None = None) -> Any:
    """For a value that only people read."""
    return payloads.storable(mask(value, known).value) if value else value
