"""What passes between hubs, by HTTP or on a file: one signed line, then gzipped JSON.

Nothing after the first line is unpacked until a pinned key has been found to have signed it.
"""

import gzip
import re
import zlib
from functools import cache
from typing import IO, Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.utils.translation import gettext as _
from jsonschema import Draft202012Validator

from apps.core import limits, payloads
from apps.core.errors import TooLarge
from apps.sync.errors import Malformed, Unsupported, Untrusted

Json = dict[str, Any]

HISTORY = 200
OUTCOMES = ("applied", "deleted", "unchanged", "in_review", "diverged", "blocked")
NAME = r"[^\s/:\x00\ud800-\udfff]{1,64}"

_FORMAT = b"wishub-sync 1"
_LINE = re.compile(rb"wishub-sync ([0-9]{1,4}) ([0-9a-f]{64}) ([0-9a-f]{128})\n")
# The largest unit, with its files in base64.
_UNPACKED_BYTES = 96 * 1024 * 1024


def pack(key: Ed25519PrivateKey, message: Json) -> bytes:
    body = gzip.compress(payloads.dumps(message).encode(), compresslevel=3, mtime=0)
    signature = key.sign(_FORMAT + b"\n" + body).hex()
    public = key.public_key().public_bytes_raw().hex()
    return b"%s %s %s\n%s" % (_FORMAT, public.encode(), signature.encode(), body)


class Envelope:
    """Making one reads no more than who claims to have signed it."""

    def __init__(self, file: IO[bytes]) -> None:
        if (line := _LINE.fullmatch(file.readline(256))) is None:
            raise Malformed(_("That is not a WisHub sync bundle."))
        if line[1] != b"1":
            raise Unsupported(_("It was written by a later release of WisHub. Upgrade this hub."))
        self.signer, self._signature = line[2].decode(), bytes.fromhex(line[3].decode())
        self._file = file

    def open(self, kind: str, *, pinned: str, own: str) -> Json:
        """The message, if the pinned key signed it for this hub and for this purpose."""
        body = self._file.read(limits.UPLOAD_BYTES + 1)
        if len(body) > limits.UPLOAD_BYTES:
            raise limits.body_too_large(limits.UPLOAD_BYTES)
        try:
            key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(pinned))
            key.verify(self._signature, _FORMAT + b"\n" + body)
        except InvalidSignature:
            raise Untrusted(
                _("The signature does not match the pinned key. It was altered or cut short.")
            ) from None
        message = payloads.loads(_inflated(body))
        if error := next(_validator(kind).iter_errors(message), None):
            where = payloads.shorten(payloads.storable(error.json_path), 100)
            raise Malformed(_("It is signed, but malformed at %(where)s.") % {"where": where})
        if message["to"] != own:
            text = _("It was made for the hub with the key %(key)s, which is not this hub's.")
            raise Untrusted(text % {"key": message["to"]}, code="wrong_hub")
        return dict(message)


def _inflated(body: bytes) -> bytes:
    inflater = zlib.decompressobj(wbits=31)
    try:
        text = inflater.decompress(body, _UNPACKED_BYTES + 1)
    except zlib.error:
        text = b""
    if len(text) > _UNPACKED_BYTES:
        message = _("A bundle may unpack to %(size)d MiB at most.")
        raise TooLarge(message % {"size": _UNPACKED_BYTES >> 20})
    if not inflater.eof:
        raise Malformed(_("It is signed, but malformed at %(where)s.") % {"where": "gzip"})
    return text


def _text(pattern: str) -> Json:
    return {"type": "string", "pattern": rf"\A(?:{pattern})\Z"}


def _record(optional: Json | None = None, **required: Json) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": [*required]}


def _by(keys: Json, values: Json, most: int) -> Json:
    shape = {"propertyNames": keys, "additionalProperties": values, "maxProperties": most}
    return {"type": "object"} | shape


@cache
def _validator(kind: str) -> Draft202012Validator:
    name, revision, anything = _text(NAME), _text("[0-9a-f]{20}"), {"type": "string"}
    count, flag = {"type": "integer", "minimum": 0, "maximum": 2**53}, {"type": "boolean"}
    unit = _record(
        number=_text("[0-9.]{1,32}"),
        # As text, so that its nesting is counted from its own root.
        document=anything,
        files=_by(anything, _record(base64=anything, executable=flag), 1000),
        reviews=_by(_text("L[0-9.]{1,3}"), count, 10),
    )
    named = {"namespace": name, "name": name, "revision": revision}
    change = _record(
        {"unit": unit, "became": _text(f"{NAME}/{NAME}")},
        history={"type": "array", "items": revision, "maxItems": HISTORY},
        **named,
    )
    page = _record(
        spans=_by(name, _record(after=count, upto=count), 100),
        changes={"type": "array", "items": change},
        echoes={"type": "array", "items": _record(**named)},
        has_more=flag,
    )
    position = _record(cursors=_by(name, count, 100), wants_echoes=flag)
    common = {"kind": {"const": kind}, "to": _text("[0-9a-f]{64}")}
    live = common | {"nonce": _text("[0-9a-f]{32}")}
    outcomes = _by({"enum": list(OUTCOMES)}, count, len(OUTCOMES))
    shapes = {
        "bundle": _record(page=page, **common),
        "request": _record({"pull": position, "push": page}, sent_at=count, **live),
        "reply": _record({"page": page, "position": position, "outcomes": outcomes}, **live),
    }
    return Draft202012Validator(shapes[kind])
