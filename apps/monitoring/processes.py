"""Which servers and workers there are. The database knows, so this holds without Redis."""

import os
import socket
import threading
import time
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from apps.core import db, draining, sweeps
from apps.monitoring.models import SILENT_AFTER, Duty, Process

_EVERY_SECONDS = 5
_FORGOTTEN_AFTER = timedelta(hours=1)


class Presence:
    """This process's row."""

    def __init__(self, duty: Duty, address: str = "", grpc_address: str = "") -> None:
        host, version = socket.gethostname()[:255], settings.WISHUB_VERSION
        self._row = Process(duty=duty, host=host, pid=os.getpid(), address=address, version=version)
        self._row.grpc_address = grpc_address
        self._due = 0.0
        self._has_left = False
        self._writing = threading.Lock()

    def report(self) -> None:
        """Call it often. It writes every few seconds, and at once when draining begins."""
        row, is_draining = self._row, draining.announced.is_set()
        if time.monotonic() < self._due and row.is_draining == is_draining:
            return
        self._due = time.monotonic() + _EVERY_SECONDS
        row.seen_at, row.is_draining = timezone.now(), is_draining
        row.swept_at, row.failing_sweeps = sweeps.progress.swept_at, sorted(sweeps.progress.failing)
        # Not new, so that saving updates the row, or inserts it if it is missing.
        row._state.adding = False
        with self._writing, db.atomic():
            if not self._has_left:
                row.save()

    def leave(self) -> None:
        with self._writing, db.atomic():
            self._has_left = True
            Process.objects.filter(pk=self._row.pk).delete()


def are_sweeping() -> bool:
    return Process.objects.filter(swept_at__gt=timezone.now() - SILENT_AFTER).exists()


def forget_the_silent() -> None:
    silent = Process.objects.filter(seen_at__lt=timezone.now() - _FORGOTTEN_AFTER)
    if silent.exists():
        with db.atomic():
            silent.delete()
