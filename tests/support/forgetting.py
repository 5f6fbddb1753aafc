"""Puts back what a process keeps in memory, which no rollback reaches."""

from apps.configuration import in_force
from apps.policy import matching


def forget_settings():
    with in_force._lock:
        in_force._apply([])


def forget_rules():
    matching._hold(*matching._NO_BOOK)
