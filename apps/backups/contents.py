"""What an archive holds, checked against the tables that its migrations make."""

import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.migrations.loader import MigrationLoader

from apps.backups import archive, tables
from apps.backups.errors import Damaged, RestoreRefused
from apps.backups.tables import Table

_BATCH_ROWS = 200
_BATCH_CHARACTERS = 1024 * 1024


@dataclass(frozen=True)
class Rows:
    table: Table
    values: list[list[Any]]


@dataclass(frozen=True)
class TableEnd:
    table: Table
    last_number: int


@dataclass(frozen=True)
class File:
    sha256: str
    # None for one that the hub had lost before the backup.
    data: bytes | None


class Contents:
    """Making one reads the whole archive twice, and refuses it if anything is wrong."""

    def __init__(self, file: IO[bytes], *, needs_key: bool = True) -> None:
        self.file, self._needs_key = file, needs_key
        # The checksum comes first, so that damage is never taken for another version or key.
        reader = archive.Reader(file)
        reader.skip()
        self.header, self.has_our_key = reader.header, reader.has_our_key
        self.tables = _tables(self.header)
        self._check_key(reader)
        self.rows = self.files = self.missing_files = 0
        for part in self:
            if isinstance(part, Rows):
                self.rows += len(part.values)
            elif isinstance(part, File):
                self.files += part.data is not None
                self.missing_files += part.data is None

    def __iter__(self) -> Iterator[Rows | TableEnd | File]:
        reader = archive.Reader(self.file)
        try:
            yield from self._parts(reader.records())
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise Damaged(f"a record is malformed ({type(error).__name__})") from None
        except ValidationError:
            raise Damaged("a value does not fit its column") from None
        if reader.header != self.header:
            raise Damaged("it changed while it was read")
        self._check_key(reader)

    def _check_key(self, reader: archive.Reader) -> None:
        if self._needs_key and not reader.has_our_key:
            raise RestoreRefused(
                "This backup was made under another secret key, or was altered by someone without "
                "it. Set WISHUB_SECRET_KEY to the key that its hub had at the time, or copy that "
                "hub's secret.key into the new hub's data folder, and run this again. "
                "If the key is lost for good, add --lost-key.",
                code="wrong_secret_key",
            )

    def _parts(self, records: Iterator[Any]) -> Iterator[Rows | TableEnd | File]:
        record: Any = next(records, None)
        for table in self.tables.values():
            named = isinstance(record, dict) and (record.get("table"), record.get("columns"))
            if named != (table.name, table.columns):
                raise Damaged(f"the table {table.name} is missing, or has other columns")
            if not 0 <= (last := int(record["last"])) < 2**63:
                raise ValueError(last)
            batch, characters = [], 0
            while isinstance(record := next(records, None), list):
                batch.append(table.read(record))
                characters += sum(len(value) for value in record if type(value) is str)
                if len(batch) == _BATCH_ROWS or characters > _BATCH_CHARACTERS:
                    yield Rows(table, batch)
                    batch, characters = [], 0
            if batch:
                yield Rows(table, batch)
            yield TableEnd(table, last)
        data = bytearray()
        while record is not None:
            if "piece" in record:
                data += base64.b64decode(record["piece"], validate=True)
                if len(data) > archive.LINE_BYTES:
                    raise Damaged("a file is too large")
            elif "missing_file" in record:
                yield File(record["missing_file"], None)
            elif hashlib.sha256(data).hexdigest() == record["file"]:
                yield File(record["file"], bytes(data))
                data.clear()
            else:
                raise Damaged("a file does not match its checksum")
            record = next(records, None)
        if data:
            raise Damaged("a file has no name")


def _tables(header: archive.Header) -> dict[str, Table]:
    loader = MigrationLoader(None)
    known, given = set(loader.graph.nodes), header.migrations
    if given - known or _release(header.version) > _release(settings.WISHUB_VERSION):
        raise archive.too_new()
    if given == known:
        return tables.of(apps)
    needed = {parent.key for key in given for parent in loader.graph.node_map[key].parents}
    if not given or needed - given:
        raise Damaged("its list of migrations has gaps")
    return tables.of(loader.project_state(sorted(given)).apps)


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", version)[:3]]
