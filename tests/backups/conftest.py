import pytest
from django.apps import apps
from django.core.management.color import no_style
from django.db import connection

from apps.backups import dumping, restoring, tables
from apps.backups.contents import Contents
from apps.core.access import SYSTEM
from apps.encryption import keyring


@pytest.fixture
def back_up(db, tmp_path, settings):
    """Each call replaces the file. The hub has a storage of its own."""
    files = {"BACKEND": "apps.wisunits.store.Disk", "OPTIONS": {"location": tmp_path / "files"}}
    settings.STORAGES = settings.STORAGES | {"units": files}
    keyring.load()

    def back_up():
        dumping.back_up(actor=SYSTEM, path=tmp_path / "hub.backup", replace=True)
        return tmp_path / "hub.backup"

    return back_up


@pytest.fixture
def restore(db):
    """Empties the database first."""

    def restore(path, **options):
        connection.check_constraints()
        names = list(tables.of(apps))
        connection.ops.execute_sql_flush(
            connection.ops.sql_flush(no_style(), names, reset_sequences=True)
        )
        with path.open("rb") as file:
            counts = restoring.restore(actor=SYSTEM, contents=Contents(file, **options), path=path)
        connection.check_constraints()
        return counts

    return restore
