"""Fetch a skill so that nothing reaches the disk but what the hub's key signed."""

import hashlib

from apps import skills
from apps.skills import MANIFEST, File, signatures
from apps.skills.units import exported
from wishub.cli import _skill_disk as disk
from wishub.cli._output import Failure, Json
from wishub.cli._skill_hub import Hub


def fetch(hub: Hub, unit: Json, public_key: str) -> tuple[str, dict[str, File]]:
    """Its name and files. `unit` has the `id` and `version` that the signature must name."""
    signed = hub.signature(unit["id"], unit["version"])
    try:
        content, audit_hash = signed["content"], signed["audit_hash"]
        stated = signatures.Statement(unit["id"], unit["version"], audit_hash, signed["signed_at"])
        is_signed = stated.is_signed(signed["signature"], public_key)
        signer = signed["public_key"]
    except (KeyError, TypeError):
        raise Failure("VRFY_002", "The hub's reply holds no signature.") from None
    if not is_signed and signer != public_key:
        raise Failure(
            "VRFY_002",
            f"It was signed with another key, {signer}. If that was the hub's before its secret "
            "key changed, an admin can run `wishub skill sign --earlier-key KEY`.",
        )
    if not is_signed:
        raise Failure("VRFY_002", "The signature is not that of this id, number and content.")
    if signatures.audit_hash(content) != audit_hash:
        raise _altered("Its document or its list of files")

    skill = exported(content["document"], unit["id"], unit["version"], audit_hash)
    # Written here from what was signed, since another release of the hub may lay it out otherwise.
    text = skills.render(skill)
    name, sent = disk.unpacked(hub.archive(unit["id"], unit["version"], "folder"))
    if skills.parse(sent.pop(MANIFEST).data, name) != skills.parse(text, name):
        raise _altered(MANIFEST)
    files = {MANIFEST: File(text)}
    for path in sorted(sent.keys() | content["files"].keys()):
        file, entry = sent.get(path), content["files"].get(path)
        if not (file and entry) or hashlib.sha256(file.data).hexdigest() != entry["sha256"]:
            raise _altered(path)
        files[path] = File(file.data, entry["executable"])
    return name, files


def _altered(what: str) -> Failure:
    return Failure("VRFY_003", f"{what} is not what the hub signed.")
