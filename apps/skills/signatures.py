"""What a hub hashes and signs, for the hub and for whoever checks it. The formats never change."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

KEY = r"[0-9a-f]{64}"


class Statement(NamedTuple):
    """What a signature says: at this time, this version of this unit held this content."""

    wisunit_id: str
    version: str
    audit_hash: str
    signed_at: str

    def encode(self) -> bytes:
        return "".join(f"{line}\n" for line in ("wishub-version-1", *self)).encode()

    def is_signed(self, signature: str, public_key: str) -> bool:
        try:
            key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
            key.verify(bytes.fromhex(signature), self.encode())
        except (InvalidSignature, ValueError):
            return False
        return True


def content_of(document: Any, files: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    listed = {
        path: {"executable": entry["executable"], "sha256": entry["sha256"]}
        for path, entry in files.items()
    }
    return {"document": document, "files": listed}


def audit_hash(content: Mapping[str, Any]) -> str:
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
