"""Encryption, keyed digests and signatures, under the keys that this process holds.

A hub's first keys derive from its secret key. `apps.encryption` stores them and their successors,
and hands them to this module, so nothing here reads the database for a key that it has seen.
"""

import base64
import hmac
import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings

from apps.core import payloads
from apps.core.errors import HubError

# `v1:DATA` is under key 1. `v2:KEY:CONTEXT:DATA` has all that re-encrypting it takes.
_HEAD = re.compile(r"v1:|v2:([0-9]{1,9}):")
_NONCE_BYTES = 12


class Unreadable(HubError):
    code = "wrong_secret_key"

    def __init__(self) -> None:
        super().__init__(
            "A stored secret cannot be decrypted. It needs the secret key that wrote it."
        )


@dataclass(frozen=True)
class Keys:
    current: int
    data: Mapping[int, bytes] = field(repr=False)
    digest: bytes = field(repr=False)
    sign: bytes = field(repr=False)


held: Keys | None = None
# Called for a value whose key another process has only just made.
on_unknown_key: list[Callable[[], object]] = []


def keys() -> Keys:
    return held or first_keys(settings.SECRET_KEY)


@cache
def first_keys(secret: str) -> Keys:
    data = {1: derive(secret, "encrypt")}
    return Keys(1, data, derive(secret, "digest"), derive(secret, "sign"))


@cache
def derive(secret: str, purpose: str) -> bytes:
    info = f"wishub.{purpose}".encode()
    return HKDF(hashes.SHA256(), length=32, salt=None, info=info).derive(secret.encode())


def encrypt(value: Any, *, context: str) -> str:
    """AES-256-GCM. The context binds the result to its row, so it cannot be moved to another."""
    return _encrypt(payloads.dumps(value).encode(), context.encode())


def decrypt(text: str, *, context: str) -> Any:
    return json.loads(_decrypt(text, context.encode()))


def reencrypt(text: str, *, context: str | None = None) -> str:
    """The same value under the current key. Only the first format needs to be told its context."""
    try:
        bound = base64.b64decode(text.split(":")[2]) if context is None else context.encode()
    except (IndexError, ValueError):
        raise Unreadable from None
    return _encrypt(_decrypt(text, bound), bound)


def key_of(text: str) -> int | None:
    """The number of the key that a value, or its first sixteen characters, names."""
    head = _HEAD.match(text)
    return int(head[1] or 1) if head else None


def lock(key: bytes, plain: bytes, context: bytes) -> str:
    nonce = os.urandom(_NONCE_BYTES)
    return base64.b64encode(nonce + AESGCM(key).encrypt(nonce, plain, context)).decode()


def unlock(key: bytes, text: str, context: bytes) -> bytes:
    try:
        raw = base64.b64decode(text, validate=True)
        return AESGCM(key).decrypt(raw[:_NONCE_BYTES], raw[_NONCE_BYTES:], context)
    except (InvalidTag, ValueError):
        raise Unreadable from None


def digest(value: Any) -> str:
    """Keyed, so that a short secret inside the value cannot be guessed from its digest."""
    return hmac.digest(keys().digest, payloads.canonical(value).encode(), "sha256").hex()


def sign(message: bytes) -> str:
    """Ed25519, in hex."""
    return _signer(keys().sign).sign(message).hex()


def public_key() -> str:
    return _signer(keys().sign).public_key().public_bytes_raw().hex()


def _encrypt(plain: bytes, context: bytes) -> str:
    own = keys()
    return _prefix(own.current, context) + lock(own.data[own.current], plain, context)


def _decrypt(text: str, context: bytes) -> bytes:
    number = key_of(text)
    prefix = "v1:" if text.startswith("v1:") else _prefix(number or 0, context)
    if number is None or not text.startswith(prefix):
        raise Unreadable
    if number > keys().current:
        for hook in on_unknown_key:
            hook()
    if (key := keys().data.get(number)) is None:
        raise Unreadable
    return unlock(key, text.removeprefix(prefix), context)


def _prefix(number: int, context: bytes) -> str:
    return f"v2:{number}:{base64.b64encode(context).decode()}:"


@cache
def _signer(key: bytes) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(key)
