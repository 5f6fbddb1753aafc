"""Writing a backup while the hub serves."""

import base64
import hashlib
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from apps.audit import services as audit
from apps.backups import archive, tables
from apps.backups.errors import BackupFailed
from apps.backups.models import Backup
from apps.core import db, payloads
from apps.core.access import Caller, Role
from apps.core.errors import HubError
from apps.wisunits import store
from apps.wisunits.models import Version

_PIECE_BYTES = 768 * 1024


def back_up(*, actor: Caller, path: Path, replace: bool = False) -> Backup:
    actor.require(Role.ADMIN)
    backup = Backup(file_name=name_of(path), rows=0, files=0)
    try:
        _check_target(path, replace)
        with _appearing_whole(path, replace) as file:
            with _snapshot():
                _write(file, backup)
            backup.size, backup.sha256 = measure(file)
    except OSError as error:
        raise BackupFailed(f"{path} could not be written: {error.strerror or error}.") from None
    with db.atomic():
        backup.save(force_insert=True)
        facts = {name: getattr(backup, name) for name in ("file_name", "size", "sha256")}
        audit.record("backup.made", actor=actor, subject=("backup", backup.pk), data=facts)
    return backup


def name_of(path: Path) -> str:
    return payloads.shorten(payloads.storable(path.name), 255)


def measure(file: IO[bytes]) -> tuple[int, str]:
    file.seek(0)
    sha256 = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    return file.tell(), sha256


def _check_target(path: Path, replace: bool) -> None:
    if not os.path.lexists(path):
        return
    if not replace:
        raise BackupFailed(f"{path} exists. Name another file, or add --force to replace it.")
    if path.is_file():
        with path.open("rb") as file:
            if archive.looks_like_one(file):
                return
    raise BackupFailed(f"{path} is not a WisHub backup, so it is not replaced.")


@contextmanager
def _appearing_whole(path: Path, replace: bool) -> Iterator[IO[bytes]]:
    """A file that only its owner may read, and that has its name only once it is on the disk."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".wishub-", suffix=".partial")
    try:
        with open(descriptor, "w+b") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        if replace or not _linked(draft, path):
            _check_target(path, replace)
            os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
    # Some network file systems cannot sync a folder.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _linked(draft: str, path: Path) -> bool:
    """A link never replaces a file that has appeared meanwhile, but not every disk has links."""
    try:
        os.link(draft, path)
    except OSError:
        return False
    return True


@contextmanager
def _snapshot() -> Iterator[None]:
    """All reads in here see the database at one moment, and hold up no writer."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        # `atomic` would take the write lock.
        connection.cursor().execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            connection.connection.rollback()
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            cursor.execute("SET LOCAL statement_timeout = 0")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield


def _write(file: IO[bytes], backup: Backup) -> None:
    loader = MigrationLoader(connection)
    if set(loader.applied_migrations) - set(loader.disk_migrations):
        raise BackupFailed("A newer WisHub has migrated this database. Back it up with that one.")
    backup.created_at, backup.database = timezone.now(), connection.vendor
    backup.version = settings.WISHUB_VERSION
    applied = frozenset(loader.applied_migrations)
    header = archive.Header(backup.pk, backup.created_at, backup.version, backup.database, applied)
    with archive.writing(file, header) as writer:
        for table in tables.of(apps).values():
            writer.add({"table": table.name, "columns": table.columns, "last": table.last_number()})
            for row in table.rows():
                writer.add(row)
                backup.rows += 1
        for sha256 in _files_in_use():
            try:
                data = store.get(sha256)
            except HubError:
                writer.add({"missing_file": sha256})
                backup.missing_files += 1
                continue
            for start in range(0, len(data), _PIECE_BYTES):
                writer.add({"piece": base64.b64encode(data[start : start + _PIECE_BYTES]).decode()})
            writer.add({"file": sha256})
            backup.files += 1


def _files_in_use() -> Iterator[str]:
    """Each once. They are remembered in a scratch database, since a set would grow with the hub."""
    with closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE seen (sha256 TEXT PRIMARY KEY) WITHOUT ROWID")
        versions = Version.objects.order_by().values_list("files", "original")
        for files, original in versions.iterator(100):
            for sha256 in filter(None, [original, *(entry["sha256"] for entry in files.values())]):
                if seen.execute("INSERT OR IGNORE INTO seen VALUES (?)", [sha256]).rowcount:
                    yield sha256
