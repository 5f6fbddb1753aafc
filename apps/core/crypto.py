"""Encryption, keyed digests and signatures, under keys derived from the hub's secret key."""

import base64
import hmac
import json
import os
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

_FORMAT = "v1:"
_NONCE_BYTES = 12


def encrypt(value: Any, *, context: str) -> str:
    """AES-256-GCM. The context binds the result to its row, so it cannot be moved to another."""
    nonce = os.urandom(_NONCE_BYTES)
    cipher = AESGCM(_key(settings.SECRET_KEY, "encrypt"))
    data = cipher.encrypt(nonce, payloads.dumps(value).encode(), context.encode())
    return _FORMAT + base64.b64encode(nonce + data).decode()


def decrypt(text: str, *, context: str) -> Any:
    raw = base64.b64decode(text.removeprefix(_FORMAT))
    cipher = AESGCM(_key(settings.SECRET_KEY, "encrypt"))
    try:
        return json.loads(cipher.decrypt(raw[:_NONCE_BYTES], raw[_NONCE_BYTES:], context.encode()))
    except InvalidTag:
        raise HubError(
            "A stored secret cannot be decrypted. It needs the secret key that wrote it.",
            code="wrong_secret_key",
        ) from None


def digest(value: Any) -> str:
    """Keyed, so that a short secret inside the value cannot be guessed from its digest."""
    text = payloads.canonical(value).encode()
    return hmac.digest(_key(settings.SECRET_KEY, "digest"), text, "sha256").hex()


def sign(message: bytes) -> str:
    """Ed25519, in hex."""
    return _signer(settings.SECRET_KEY).sign(message).hex()


def public_key() -> str:
    return _signer(settings.SECRET_KEY).public_key().public_bytes_raw().hex()


@cache
def _signer(secret: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(_key(secret, "sign"))


@cache
def _key(secret: str, purpose: str) -> bytes:
    info = f"wishub.{purpose}".encode()
    return HKDF(hashes.SHA256(), length=32, salt=None, info=info).derive(secret.encode())
