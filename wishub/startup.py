"""Brings Django and the database up for the commands that work on a hub's own data."""

import fcntl
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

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
    os.environ["DJANGO_SETTINGS_MODULE"] = "wishub.settings"
    with loading():
        django.setup()
        import wishub.celery  # noqa: F401

    with _alone():
        executor = MigrationExecutor(connection)
        # Checking is several times quicker than a `migrate` with nothing to do.
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)


@contextmanager
def _alone() -> Iterator[None]:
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
