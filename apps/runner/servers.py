"""The MCP servers that an admin gives the hosted agent, and keeping up with their tools."""

import hashlib
import re
import shlex
import uuid
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents import tools
from apps.audit import services as audit
from apps.core import db, payloads
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import HubError, Invalid
from apps.runner import connections, hosting
from apps.runner.connections import Connection
from apps.runner.models import McpServer
from apps.runner.outcomes import Unreachable
from apps.safety import storage

# No underscore, so that one server's tool can never have the name of another's.
_NAME = re.compile(r"[a-z][a-z0-9-]{0,23}")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,199}")
_HEADER = re.compile(r"[A-Za-z0-9_-]{1,200}")
_HEADER_VALUE = re.compile(r"[!-~]([ -~]*[!-~])?")
# What chat servers take as a function's name.
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_AGAIN_AFTER = timedelta(minutes=5)


def listed(reader: Caller) -> QuerySet[McpServer]:
    reader.require(Role.ADMIN)
    return McpServer.objects.all()


def put(
    *,
    actor: Caller,
    name: str,
    command: Sequence[str] = (),
    url: str = "",
    env: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
) -> McpServer:
    """Add it, or replace all that was said of it, so that no secret follows it to a new address."""
    actor.require(Role.ADMIN)
    if not _NAME.fullmatch(name):
        raise Invalid(
            _("A server's name has up to 24 of a-z, 0-9 and -, and starts with a letter.")
        )
    if bool(command) == bool(url):
        raise Invalid(_("Give either a command or a URL."))
    if (command and headers) or (url and env):
        raise Invalid(_("Environment variables go with a command, and headers with a URL."))
    new = _stdio(name, command, env or {}) if command else _http(name, url, headers or {})
    fields = {f: getattr(new, f) for f in ("transport", "address", "secret_names", "sealed")}
    with db.atomic():
        server, is_new = db.locked(McpServer.objects.all()).get_or_create(pk=name, defaults=fields)
        db.change(server, **fields, **_unchecked())
        kind = "mcp_server.added" if is_new else "mcp_server.changed"
        _record(kind, server, actor, transport=server.transport, secret_names=server.secret_names)
    return server


@db.atomic()
def refresh(*, actor: Caller, name: str) -> McpServer:
    """Have it asked for its tools again."""
    server = db.find(db.locked(listed(actor)), pk=name)
    db.change(server, **_unchecked())
    _record("mcp_server.refreshed", server, actor)
    return server


@db.atomic()
def remove(*, actor: Caller, name: str) -> McpServer:
    server = db.find(db.locked(listed(actor)), pk=name)
    hosting.withdraw(server.tools, actor)
    _record("mcp_server.removed", server, actor)
    McpServer.objects.filter(pk=name).delete()
    return server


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
        _record("mcp_server.reached", stored, SYSTEM, tools=len(names))
    now = timezone.now()
    db.change(
        server, status=McpServer.Status.READY, error="", tools=names, checked_at=now, check_at=None
    )


@db.atomic()
def _note_failure(server: McpServer, error: str) -> None:
    if stored := _unchanged(server):
        if stored.status != McpServer.Status.FAILED:
            _record("mcp_server.failed", stored, SYSTEM)
        now = timezone.now()
        failed = {"status": McpServer.Status.FAILED, "error": payloads.storable(error)}
        db.change(stored, **failed, checked_at=now, check_at=now + _AGAIN_AFTER)


def _unchanged(server: McpServer) -> McpServer | None:
    return db.locked(McpServer.objects.filter(pk=server.pk, revision=server.revision)).first()


def _stdio(name: str, command: Sequence[str], env: Mapping[str, str]) -> McpServer:
    if not command[0].strip():
        raise Invalid(_("A command starts with its program."))
    if not all(map(_VARIABLE.fullmatch, env)):
        raise Invalid(_("The name of an environment variable has only letters, digits and _."))
    address = storage.hide(shlex.join(command))
    server = McpServer(name=name, transport="stdio", address=address, secret_names=sorted(env))
    server.seal({"command": list(command), "env": dict(env)})
    return server


def _http(name: str, url: str, headers: Mapping[str, str]) -> McpServer:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"\s", url):
        raise Invalid(_("A server's URL starts with https:// or http://."))
    if not all(_HEADER.fullmatch(k) and _HEADER_VALUE.fullmatch(v) for k, v in headers.items()):
        raise Invalid(_("A header has a name, and a value of ASCII characters on one line."))
    # Some services put the key into the path.
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    server = McpServer(name=name, transport="http", address=address, secret_names=sorted(headers))
    server.seal({"url": url, "headers": dict(headers)})
    return server


def _unchecked() -> dict[str, Any]:
    pending = {"status": McpServer.Status.PENDING, "error": ""}
    return pending | {"revision": uuid.uuid4(), "check_at": timezone.now()}


def _record(kind: str, server: McpServer, actor: Caller, **data: Any) -> None:
    audit.record(kind, actor=actor, subject=("mcp_server", server.pk), data=data)
