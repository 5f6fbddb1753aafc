"""The archive: gzipped lines of JSON, written and read one at a time.

The first line is the header. The last has the SHA-256 of all before it, and an HMAC of that under
the secret key. No line names a path, so reading an archive cannot be steered into the file system.
"""

import gzip
import hashlib
import hmac
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import IO, Any
from uuid import UUID

from django.conf import settings

from apps.backups.errors import BackupFailed, Damaged, RestoreRefused
from apps.core import crypto, payloads

FORMAT = 1
LINE_BYTES = 128 * 1024 * 1024

_OPENING = b'{"wishub_backup":'
_HEADER_BYTES = 1024 * 1024
_LEVEL = 3
# What gzip starts with at that level, given no name and no time. No checksum covers it.
_GZIP_HEAD = bytes.fromhex("1f8b08000000000000ff")


@dataclass(frozen=True)
class Header:
    backup_id: UUID
    created_at: datetime
    version: str
    database: str
    migrations: frozenset[tuple[str, str]]


class Writer:
    def __init__(self, packed: gzip.GzipFile) -> None:
        self._packed, self.content = packed, hashlib.sha256()

    def add(self, record: Any) -> None:
        line = f"{payloads.dumps(record)}\n".encode()
        if len(line) > LINE_BYTES:
            raise BackupFailed(f"A row is over {LINE_BYTES >> 20} MiB, so no backup can hold it.")
        self.content.update(line)
        self._packed.write(line)


@contextmanager
def writing(file: IO[bytes], header: Header) -> Iterator[Writer]:
    with gzip.GzipFile("", "wb", _LEVEL, file, mtime=0) as packed:
        writer = Writer(packed)
        as_text = {
            "backup_id": str(header.backup_id),
            "created_at": header.created_at.isoformat(),
            "migrations": sorted(header.migrations),
        }
        writer.add({"wishub_backup": FORMAT} | asdict(header) | as_text)
        yield writer
        sha256 = writer.content.hexdigest()
        writer.add({"end": sha256, "hmac": _mac(sha256)})


def looks_like_one(file: IO[bytes]) -> bool:
    try:
        return gzip.GzipFile(fileobj=file).read(len(_OPENING)) == _OPENING
    except (OSError, EOFError, zlib.error):
        return False


class Reader:
    """What `records` has given can be trusted only once it has ended without an error."""

    def __init__(self, file: IO[bytes]) -> None:
        file.seek(0)
        if file.read(len(_GZIP_HEAD)) != _GZIP_HEAD:
            raise Damaged("it does not start like one")
        file.seek(0)
        self._packed, self._content = gzip.GzipFile(fileobj=file, mode="rb"), hashlib.sha256()
        self.has_our_key = False
        line = self._line(_HEADER_BYTES)
        self._content.update(line)
        self.header = _header(line)

    def records(self) -> Iterator[Any]:
        for line in self._lines():
            if not isinstance(record := _parsed(line), list | dict):
                raise Damaged("a line is no record")
            yield record

    def skip(self) -> None:
        """Check the checksum alone."""
        for _line in self._lines():
            pass

    def _lines(self) -> Iterator[bytes]:
        while not (line := self._line(LINE_BYTES)).startswith(b'{"end":'):
            self._content.update(line)
            yield line
        end, sha256 = _parsed(line), self._content.hexdigest()
        if end["end"] != sha256:
            raise Damaged("its checksum does not match")
        with _unpacking():
            if self._packed.read(1):
                raise Damaged("something follows its end")
        mac = payloads.dumps(end.get("hmac"))
        self.has_our_key = hmac.compare_digest(mac, payloads.dumps(_mac(sha256)))

    def _line(self, most: int) -> bytes:
        with _unpacking():
            line = self._packed.readline(most)
        if not line.endswith(b"\n"):
            raise Damaged("a line is too long" if len(line) == most else "it is cut short")
        return line


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise Damaged("it is cut short") from None
    except (gzip.BadGzipFile, zlib.error):
        raise Damaged("it cannot be unpacked") from None


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        raise Damaged("a line is not JSON") from None


def _header(line: bytes) -> Header:
    if not line.startswith(_OPENING):
        raise Damaged("it does not start like one")
    given = _parsed(line)
    if given["wishub_backup"] != FORMAT:
        raise too_new()
    try:
        header = Header(
            UUID(given["backup_id"]),
            datetime.fromisoformat(given["created_at"]),
            given["version"],
            given["database"],
            frozenset((app, name) for app, name in given["migrations"]),
        )
        is_printable = (header.version + header.database).isprintable()
    except (KeyError, TypeError, ValueError, AttributeError):
        raise Damaged("its header is malformed") from None
    is_short = len(header.version) <= 64 and len(header.database) <= 16
    if not (is_printable and is_short and header.created_at.tzinfo):
        raise Damaged("its header is malformed")
    return header


def too_new() -> RestoreRefused:
    return RestoreRefused(
        f"This backup is from a newer WisHub than this one, {settings.WISHUB_VERSION}. "
        "Upgrade, then restore it."
    )


def _mac(sha256: str) -> str:
    return hmac.digest(
        crypto.derive(settings.SECRET_KEY, "backup"), sha256.encode(), "sha256"
    ).hex()
