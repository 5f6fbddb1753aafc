"""Runs in "may X do Y". Its agent writes a run, and an operator controls it."""

from apps.accounts import permissions
from apps.core.access import Caller
from apps.runs import selectors
from apps.runs.models import Run


def register() -> None:
    permissions.register("run", "read", "runs.get", _run)
    permissions.register("run", "write", "runs.report", _run)
    permissions.register("run", "admin", "runs.control", _run)


def _run(caller: Caller, name: str) -> Run:
    return selectors.run(caller, permissions.as_id(name))
