"""Brings Django and the database up for the commands that work on a hub's own data."""

import fcntl
import gc
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from apps.core.errors import HubError
from wishub import secret_key

_MIGRATION_LOCK = 0x57697348


@contextmanager
def loading() -> Iterator[None]:
    """What is loaded in here lives for ever, so the collector need never scan it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def start() -> None:
    with secret_key.kept_only_if_used() as is_generated:
        set_up()
        from apps.encryption import keyring
        from apps.policy import matching

        with alone():
            migrate()
            try:
                keyring.load(is_generated=is_generated)
            except keyring.WrongKey:
                raise secret_key.refusal(is_generated) from None
            if connection.vendor == "sqlite":
                fcntl.flock(_in_use(), fcntl.LOCK_SH)
            # The first request may bring something that a domain pack masks.
            matching.current()


def set_up() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "wishub.settings"
    with loading():
        django.setup()
        import wishub.celery  # noqa: F401


def migrate() -> None:
    from apps.backups.models import HALF_RESTORED
    from apps.configuration import in_force

    if HALF_RESTORED in connection.introspection.table_names():
        raise HubError("A restore into this hub did not finish. Run `wishub restore` again.")
    executor = MigrationExecutor(connection)
    # Checking is several times quicker than a `migrate` with nothing to do.
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        if sys.stderr.isatty():
            print("Preparing the database, which takes a few seconds.", file=sys.stderr)
        call_command("migrate", interactive=False, verbosity=0)
        in_force.refresh()


def whereabouts() -> str:
    """Where the data is. The environment decides that, so it may not be where one thinks."""
    database = connection.settings_dict
    if connection.vendor == "sqlite":
        return str(settings.WISHUB_DATA_DIR.resolve())
    return f"the PostgreSQL database {database['NAME']} at {database['HOST'] or 'the local socket'}"


def require_unused() -> None:
    """For a caller who is `alone`, so that no other process can start meanwhile."""
    # PostgreSQL takes a moment to notice a process that has just ended.
    for _try in range(10):
        if not _is_in_use():
            return
        time.sleep(0.2)
    raise HubError("A server, a worker or another command is using this hub. Stop it first.")


def _is_in_use() -> bool:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
                " AND application_name = current_setting('application_name')"
                " AND pid <> pg_backend_pid()"
            )
            return cursor.fetchone() is not None
    try:
        fcntl.flock(_in_use(), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


@cache
def _in_use() -> int:
    """Open for as long as the process lives."""
    return os.open(settings.WISHUB_DATA_DIR / "in-use.lock", os.O_RDWR | os.O_CREAT, 0o600)


@contextmanager
def alone() -> Iterator[None]:
    """Servers and workers that start together migrate one at a time."""
    if connection.vendor == "postgresql":
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            yield
        finally:
            connection.close()
    else:
        with open(settings.WISHUB_DATA_DIR / "migrate.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
