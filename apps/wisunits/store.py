"""Files, each stored once under its SHA-256 in the Django storage called "units"."""

import hashlib
import os
import tempfile
from contextlib import suppress
from typing import IO, Any

from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, storages
from django.utils.translation import gettext as _

from apps.core.errors import HubError


class OutOfSpace(HubError):
    code, status = "WS_002", 507


def put(data: bytes) -> str:
    sha256, storage = hashlib.sha256(data).hexdigest(), storages["units"]
    try:
        if not storage.exists(_name(sha256)):
            storage.save(_name(sha256), ContentFile(data))
    except OSError as error:
        message = _("A file could not be stored: %(cause)s.") % {"cause": error.strerror}
        raise OutOfSpace(message) from error
    return sha256


def get(sha256: str) -> bytes:
    try:
        with storages["units"].open(_name(sha256)) as file:
            data: bytes = file.read()
    except FileNotFoundError:
        data = b""
    if hashlib.sha256(data).hexdigest() != sha256:
        message = _("The file %(name)s is missing from the hub's storage, or damaged.")
        raise HubError(message % {"name": _name(sha256)}, code="WS_999")
    return data


def discard(sha256: str) -> None:
    storages["units"].delete(_name(sha256))


def _name(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


class Disk(FileSystemStorage):
    """Django's own writes in place, so a crash would leave half a file under a hash."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: IO[Any]) -> str:
        folder = os.path.dirname(self.path(name))
        os.makedirs(folder, mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".") as draft:
            draft.write(content.read())
            draft.flush()
            os.fsync(draft.fileno())
            # Another writer that got there first had the same bytes.
            with suppress(FileExistsError):
                os.link(draft.name, self.path(name))
        # The row that names the file outlasts a power cut, so the file's name has to as well.
        for each in folder, os.path.dirname(folder):
            _sync(each)
        return name


def _sync(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
