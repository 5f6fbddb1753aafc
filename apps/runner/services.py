"""The MCP servers that an admin gives the hosted agent."""

import re
import shlex
import uuid
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.core import db
from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.runner import hosting, servers
from apps.runner.models import McpServer
from apps.safety import storage

# No underscore, so that one server's tool can never have the name of another's.
_NAME = re.compile(r"[a-z][a-z0-9-]{0,23}")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,199}")
_HEADER = re.compile(r"[A-Za-z0-9_-]{1,200}")
_HEADER_VALUE = re.compile(r"[!-~]([ -~]*[!-~])?")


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
        servers.record(
            kind, server, actor, transport=server.transport, secret_names=server.secret_names
        )
    return server


@db.atomic()
def refresh(*, actor: Caller, name: str) -> McpServer:
    """Have it asked for its tools again."""
    server = db.find(db.locked(listed(actor)), pk=name)
    db.change(server, **_unchecked())
    servers.record("mcp_server.refreshed", server, actor)
    return server


@db.atomic()
def remove(*, actor: Caller, name: str) -> McpServer:
    server = db.find(db.locked(listed(actor)), pk=name)
    hosting.withdraw(server.tools, actor)
    servers.record("mcp_server.removed", server, actor)
    McpServer.objects.filter(pk=name).delete()
    return server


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
