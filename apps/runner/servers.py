"""Reaching the hosted agent's MCP servers, and keeping up with their tools."""

import hashlib
import re
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from apps.agents import tools
from apps.audit import services as audit
from apps.core import db, payloads
from apps.core.access import SYSTEM, Caller
from apps.core.errors import HubError
from apps.runner import connections, hosting
from apps.runner.connections import Connection
from apps.runner.models import McpServer
from apps.runner.outcomes import Unreachable

# What chat servers take as a function's name.
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_AGAIN_AFTER = timedelta(minutes=5)


def due() -> QuerySet[McpServer]:
    return McpServer.objects.filter(check_at__lte=timezone.now())


def check(name: str) -> None:
    """Ask it for its tools, unless somebody else has just begun to."""
    later = timezone.now() + timedelta(seconds=2 * connections.START_SECONDS)
    with db.atomic():
        is_mine = due().filter(pk=name).update(check_at=later)
    if is_mine and (server := McpServer.objects.filter(pk=name).first()):
        try:
            connect(server).close()
        except Unreachable:
            return


def connect(server: McpServer) -> Connection:
    """Its tools are announced before any is called, so a changed one is no longer verified."""
    connection = None
    try:
        connection = Connection(server)
        _announce(server, connection.definitions)
    except BaseException as error:
        if connection:
            connection.close()
        if not isinstance(error, Unreachable | HubError):
            raise
        _note_failure(server, str(error))
        raise Unreachable(f"The MCP server {server} cannot be used just now.") from None
    return connection


def tool_name(server: str, tool: str) -> str:
    name = f"{server}__{tool}"
    if _TOOL_NAME.fullmatch(name):
        return name
    digest = hashlib.sha256(tool.encode(errors="replace")).hexdigest()[:6]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:57]}_{digest}"


@db.atomic()
def _announce(server: McpServer, definitions: list[dict[str, Any]]) -> None:
    if (stored := _unchanged(server)) is None:
        raise Unreachable("It was changed meanwhile.")
    definitions = payloads.storable(definitions)
    names = {tool_name(server.pk, d["name"]): d["name"] for d in definitions}
    hosting.withdraw(stored.tools.keys() - names.keys(), SYSTEM)
    renamed = [d | {"name": tool_name(server.pk, d["name"])} for d in definitions]
    tools.announce(actor=hosting.CALLER, agent_id=hosting.ID, definitions=renamed)
    if (stored.status, stored.tools) != (McpServer.Status.READY, names):
        record("mcp_server.reached", stored, SYSTEM, tools=len(names))
    now = timezone.now()
    db.change(
        server, status=McpServer.Status.READY, error="", tools=names, checked_at=now, check_at=None
    )


@db.atomic()
def _note_failure(server: McpServer, error: str) -> None:
    if stored := _unchanged(server):
        if stored.status != McpServer.Status.FAILED:
            record("mcp_server.failed", stored, SYSTEM)
        now = timezone.now()
        failed = {"status": McpServer.Status.FAILED, "error": payloads.storable(error)}
        db.change(stored, **failed, checked_at=now, check_at=now + _AGAIN_AFTER)


def _unchanged(server: McpServer) -> McpServer | None:
    return db.locked(McpServer.objects.filter(pk=server.pk, revision=server.revision)).first()


def record(kind: str, server: McpServer, actor: Caller, **data: Any) -> None:
    audit.record(kind, actor=actor, subject=("mcp_server", server.pk), data=data)
