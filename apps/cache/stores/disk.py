"""One file for each copy. Django's file cache would unpickle whatever is in its folder."""

import errno
import os
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.utils.translation import gettext as _

from apps.cache.errors import Down, Full
from apps.cache.stores.copies import Copy, now, unpacked

# A file that is still being written has no expiry yet.
_GRACE_SECONDS = 60


class Disk:
    kind = "disk"

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, name: str) -> Copy | None:
        with _reporting(), suppress(FileNotFoundError):
            return unpacked((self._folder / name).read_bytes())
        return None

    def put(self, name: str, copy: Copy) -> None:
        scratch = self._folder / f".{uuid.uuid4().hex}"
        with _reporting():
            self._folder.mkdir(mode=0o700, exist_ok=True)
            try:
                scratch.write_bytes(copy.packed())
                # With its expiry as its time, `prune` need not open it.
                os.utime(scratch, (copy.expires, copy.expires))
                scratch.replace(self._folder / name)
            finally:
                scratch.unlink(missing_ok=True)

    def delete(self, names: Collection[str]) -> None:
        with _reporting():
            for name in names:
                (self._folder / name).unlink(missing_ok=True)

    def prune(self) -> None:
        oldest = now() - _GRACE_SECONDS
        with suppress(FileNotFoundError), os.scandir(self._folder) as files:
            for file in files:
                with suppress(FileNotFoundError):
                    if file.stat().st_mtime < oldest:
                        os.unlink(file)


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise Full(_("The cache's disk is full.")) from None
        message = _("The cache's folder cannot be used: %(cause)s.") % {"cause": error.strerror}
        raise Down(message) from None
