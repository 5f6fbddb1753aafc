"""Putting a backup into a hub that has no people. No other process may be using that hub.

A hub that is marked as half restored does not start, and can be restored into again.
"""

from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from apps.accounts.models import User
from apps.audit import chain
from apps.audit import services as audit
from apps.backups import dumping, pausing, tables
from apps.backups.contents import Contents, File, Rows
from apps.backups.errors import RestoreRefused
from apps.backups.models import HALF_RESTORED, Backup, Restore
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.errors import HubError
from apps.encryption import keyring
from apps.encryption import services as encryption
from apps.wisunits import store


def require_no_people() -> None:
    # Connecting would make the file.
    if connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists():
        return
    present = connection.introspection.table_names()
    if HALF_RESTORED not in present and User._meta.db_table in present and User.objects.exists():
        raise RestoreRefused(
            "This hub has users, and a restore would replace all its data. Restore into an empty "
            "data folder (WISHUB_DATA_DIR) or an empty database (WISHUB_DATABASE_URL)."
        )


def restore(*, actor: Caller, contents: Contents, path: Path) -> dict[str, int]:
    """Returns how much was paused and voided."""
    actor.require(Role.ADMIN)
    require_no_people()
    executor = MigrationExecutor(connection)
    if set(executor.loader.applied_migrations) - set(executor.loader.disk_migrations):
        raise RestoreRefused(
            "A newer WisHub has migrated this database. Restore into an empty one."
        )
    _run(f"CREATE TABLE IF NOT EXISTS {HALF_RESTORED} (id integer)")
    _migrate_to(executor, contents.header.migrations)
    _load(contents)
    if contents.header.migrations != set(executor.loader.graph.nodes):
        call_command("migrate", interactive=False, verbosity=0)
    try:
        keyring.load(is_generated=not contents.has_our_key)
    except keyring.WrongKey:
        if contents.has_our_key:
            message = "The secret key was changed while this backup was made. Use another backup."
            raise RestoreRefused(message) from None
        encryption.give_up_lost_key(actor=actor)
    backup = _record_of(contents, path)
    with db.atomic():
        backup.save()
        counts = pausing.pause_all(actor, since=backup.created_at)
        Restore.objects.filter(settled_at=None).update(settled_at=backup.created_at)
        Restore.objects.create(backup=backup)
        facts: dict[str, Any] = {"made_at": backup.created_at.isoformat(), "sha256": backup.sha256}
        subject = ("backup", backup.pk)
        audit.record("backup.restored", actor=actor, subject=subject, data=facts | counts)
        _run(f"DROP TABLE {HALF_RESTORED}")
    chain.seal()
    if connection.vendor == "postgresql":
        _run(f"ANALYZE {', '.join(map(connection.ops.quote_name, tables.of(apps)))}")
    return counts


def _migrate_to(executor: MigrationExecutor, wanted: frozenset[tuple[str, str]]) -> None:
    if (applied := set(executor.loader.applied_migrations)) - wanted:
        # Starting afresh needs no migration to be reversible.
        present = tables.of(executor.loader.project_state(sorted(applied)).apps)
        with connection.schema_editor() as editor:
            for name in present:
                editor.execute(editor.sql_delete_table % {"table": editor.quote_name(name)})
            MigrationRecorder(connection).flush()
        executor = MigrationExecutor(connection)
    leaves = executor.loader.graph.leaf_nodes()
    plan = [
        (migration, backwards)
        for migration, backwards in executor.migration_plan(leaves, clean_start=True)
        if (migration.app_label, migration.name) in wanted - set(executor.loader.applied_migrations)
    ]
    if plan:
        executor.migrate(leaves, plan)


def _load(contents: Contents) -> None:
    """One transaction. Foreign keys are checked at its end, so the order of tables is free."""
    with db.atomic():
        if connection.vendor == "postgresql":
            _run("SET LOCAL statement_timeout = 0")
            _run("SET LOCAL idle_in_transaction_session_timeout = 0")
        for statement in connection.ops.sql_flush(no_style(), list(contents.tables)):
            _run(statement)
        for part in contents:
            if isinstance(part, Rows):
                _insert(part)
            elif isinstance(part, File):
                _store(part)
            else:
                part.table.number_from(part.last_number)


def _insert(rows: Rows) -> None:
    try:
        rows.table.insert(rows.values)
    except (ValueError, OverflowError) as error:
        # The driver's own refusals, such as of a NUL character.
        raise RestoreRefused(f"A row of {rows.table.name} cannot be stored: {error}") from None


def _store(file: File) -> None:
    if file.data is None:
        return
    store.put(file.data)
    try:
        store.get(file.sha256)
    except HubError:
        # The storage already had a damaged file of that name.
        store.discard(file.sha256)
        store.put(file.data)


def _record_of(contents: Contents, path: Path) -> Backup:
    """The archive cannot hold the record of itself."""
    header = contents.header
    size, sha256 = dumping.measure(contents.file)
    return Backup(
        pk=header.backup_id,
        file_name=dumping.name_of(path),
        size=size,
        sha256=sha256,
        rows=contents.rows,
        files=contents.files,
        missing_files=contents.missing_files,
        version=header.version,
        database=header.database,
        created_at=header.created_at,
    )


def _run(statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement)
