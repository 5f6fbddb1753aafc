"""List a zip archive without trusting what it says of itself."""

import stat
import struct
import zipfile
import zlib
from functools import partial
from typing import IO

from apps.skills.entries import Entry, Kind
from apps.skills.model import SkillError

SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
MAX_ENTRIES = 100_000
_ENCRYPTED, _UTF8 = 0x1, 0x800
_UNICODE_PATH = 0x7075
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)


def entries(file: IO[bytes]) -> list[Entry]:
    """The entries can be read for as long as `file` is open."""
    # zipfile builds an object for each entry before it can be asked how many there are.
    blocks = iter(partial(file.read, 2**20), b"")
    if sum(block.count(b"PK\x01\x02") for block in blocks) > MAX_ENTRIES:
        raise SkillError(f"An archive may have at most {MAX_ENTRIES:,} entries.")
    try:
        archive = zipfile.ZipFile(file)
    except _DAMAGE:
        raise SkillError("The zip archive is damaged or incomplete.") from None
    found = []
    for info in archive.infolist():
        path, remark = _name(info)
        mode = info.external_attr >> 16
        if not (path.endswith(("/", "\\")) or stat.S_ISDIR(mode)):
            read = partial(_read, archive, info)
            found.append(Entry(path, _kind(mode), read, info.file_size, bool(mode & 0o100), remark))
    return found


def _kind(mode: int) -> Kind:
    if stat.S_ISLNK(mode):
        return "link"
    return "file" if stat.S_IFMT(mode) in (0, stat.S_IFREG) else "special"


def _name(info: zipfile.ZipInfo) -> tuple[str, str]:
    name = info.orig_filename
    if info.flag_bits & _UTF8 or name.isascii():
        return name, ""
    # macOS writes UTF-8 without saying so, and Windows archivers add it in an extra field.
    try:
        return (_unicode_path(info.extra) or name.encode("cp437")).decode(), ""
    except UnicodeError:
        return name, "The archive does not give this name in UTF-8, so it may be garbled."


def _unicode_path(extra: bytes) -> bytes:
    at = 0
    while at + 4 <= len(extra):
        tag, size = struct.unpack_from("<HH", extra, at)
        if tag == _UNICODE_PATH:
            return extra[at + 9 : at + 4 + size]
        at += 4 + size
    return b""


def _read(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.flag_bits & _ENCRYPTED:
        raise SkillError("It is encrypted.")
    # zipfile unpacks the other methods without a bound on memory.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise SkillError("It is packed in an unusual way. Make the zip with Deflate.")
    damaged = SkillError("It is damaged, or not the size that the archive says.")
    if info.compress_size > 2 * info.file_size + 256:
        raise damaged
    try:
        with archive.open(info) as file:
            data = file.read(info.file_size + 1)
    except _DAMAGE:
        raise damaged from None
    if len(data) != info.file_size:
        raise damaged
    return data
