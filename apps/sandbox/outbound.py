"""Connections made for sandboxed code. Each goes to the very address that was checked."""

import http.client
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache

import httpx

from apps.sandbox.egress import Egress
from apps.sandbox.jobs import Deadline

BODY_BYTES = 1 << 20

_CONNECT_SECONDS = 10
# These describe one connection. A Host of the code's choosing could reach an unlisted site.
_OWN_HEADERS = frozenset(
    {"connection", "content-length", "host", "keep-alive", "te", "transfer-encoding", "upgrade"}
)


class Refused(PermissionError):
    """The policy said no, and nothing was sent."""


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: dict[str, str]
    body: bytes = b""


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    body: bytes


def parse(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except (httpx.InvalidURL, ValueError) as error:
        raise Refused(f"That is not a URL: {error}") from None
    if parsed.scheme not in ("http", "https") or not parsed.raw_host:
        raise Refused("A URL starts with http:// or https://, and names a host.")
    if not 0 <= (parsed.port or 0) < 65536:
        raise Refused("A port is 65535 at most.")
    return parsed


def connect(egress: Egress, url: httpx.URL, deadline: Deadline) -> socket.socket:
    host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
    if refusal := egress.refusal_of_host(host, port):
        raise Refused(refusal)
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise OSError(f"The name {host} was not found.") from None
    failure: OSError | None = None
    for *_kind, (address, *_rest) in found:
        if refusal := egress.refusal_of_address(host, str(address), port):
            failure = failure or Refused(refusal)
            continue
        if not (left := deadline.left):
            raise OSError("The time ran out.")
        try:
            return socket.create_connection((str(address), port), min(left, _CONNECT_SECONDS))
        except OSError as error:
            failure = OSError(f"{host}:{port} could not be reached: {error.strerror or error}.")
    raise failure or OSError(f"The name {host} was not found.")


def send(egress: Egress, request: Request, deadline: Deadline) -> Response:
    """One exchange. A redirect is returned, so that its target is checked like any other."""
    url = parse(request.url)
    host = url.raw_host.decode()
    with connect(egress, url, deadline) as line, _hung_up_at(deadline, line):
        line.settimeout(None)
        try:
            with closing(http.client.HTTPConnection(host, url.port or 80)) as client:
                is_tls = url.scheme == "https"
                client.sock = _tls().wrap_socket(line, server_hostname=host) if is_tls else line
                headers = _passed_on(request.headers) | {"host": url.netloc.decode()}
                client.request(request.method, url.raw_path.decode(), request.body or None, headers)
                with client.getresponse() as reply:
                    body = reply.read(BODY_BYTES + 1)
                    is_short = bool(reply.length)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise OSError(f"The request to {host} failed: {error}") from None
    if len(body) > BODY_BYTES:
        raise OSError(f"The answer from {host} is larger than {BODY_BYTES >> 20} MiB.")
    if is_short or not deadline.left:
        raise OSError(f"The answer from {host} was cut off.")
    return Response(reply.status, _passed_on(dict(reply.getheaders())), body)


def _passed_on(headers: dict[str, str]) -> dict[str, str]:
    lower = {name.lower().strip(): value for name, value in headers.items()}
    return {n: v for n, v in lower.items() if n not in _OWN_HEADERS and not n.startswith("proxy-")}


@contextmanager
def _hung_up_at(deadline: Deadline, line: socket.socket) -> Iterator[None]:
    """A socket's timeout starts again with each byte, so a slow server could outlast it."""

    def hang_up() -> None:
        with suppress(OSError):
            twin.shutdown(socket.SHUT_RDWR)

    with line.dup() as twin:
        timer = threading.Timer(deadline.left, hang_up)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()
