"""The hub at WISHUB_URL, for commands that run outside it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from wishub.cli._output import Failure, Json, misuse

if TYPE_CHECKING:
    import httpx
    from websockets.sync.client import ClientConnection

DEFAULT_URL = "http://127.0.0.1:8000"
PAGE = 100
SHORT_ID = 8
_WHOLE_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Someone who has just connected an agent still has its key in their shell.
_USE_YOUR_OWN = (
    " WISHUB_KEY is an agent's. To act as yourself, set it to a key from Password and keys, in "
    "the hub's account menu."
)


class Unreachable(Failure):
    """Trying again may help."""


class Rest:
    """Lives as long as the command that made it."""

    def __init__(self, *, key: str | None = None, seconds: float = 60) -> None:
        import httpx  # Slow to import, and `wishub --help` loads every command.

        self.url = (os.environ.get("WISHUB_URL") or DEFAULT_URL).rstrip("/")
        self._key = os.environ.get("WISHUB_KEY", "").strip() if key is None else key
        try:
            address = httpx.URL(self.url)
        except (httpx.InvalidURL, ValueError):
            address = httpx.URL()
        port_fits = 0 <= (address.port or 0) < 2**16
        if not (address.scheme in ("http", "https") and address.host and port_fits):
            message = f"WISHUB_URL must look like {DEFAULT_URL}, not {self.url!r}."
            raise Failure("bad_address", message)
        # A proxy named in the environment cannot reach our loopback, and should not see the key.
        self._direct = address.host in ("localhost", "127.0.0.1", "::1")
        self._http = click.get_current_context().with_resource(
            httpx.Client(base_url=f"{self.url}/api/v1", timeout=seconds, trust_env=not self._direct)
        )

    def get(self, path: str, **query: Any) -> Json:
        return self.request("GET", path, query=query)

    def request(
        self, method: str, path: str, body: Json | None = None, *, query: Json | None = None
    ) -> Json:
        content = None if body is None else json.dumps(body).encode()
        return self.data_of(self.send(method, path, content, query=query))

    def send(
        self, method: str, path: str, content: bytes | None = None, *, query: Json | None = None
    ) -> "httpx.Response":
        """For a body or a reply that is not JSON. A refusal is raised."""
        import httpx

        try:
            response = self._http.request(
                method,
                path,
                params={name: value for name, value in (query or {}).items() if value is not None},
                content=content,
                headers={} if path == "/health" else self._credentials(),
            )
        except httpx.HTTPError as error:
            raise Unreachable("unreachable", f"No hub answered at {self.url}: {error}") from None
        if not response.is_success:
            self.data_of(response)
        return response

    def data_of(self, response: "httpx.Response") -> Json:
        status = response.status_code
        kind = Unreachable if status >= 500 or status == 429 else Failure
        try:
            if response.is_success:
                return dict(response.json()["data"])
            refusal = response.json()["error"]
            advice = _USE_YOUR_OWN if status == 403 and self._key.startswith("wha_") else ""
            raise kind(refusal["code"], refusal["message"] + advice, refusal.get("details"))
        except (ValueError, KeyError, TypeError):
            message = f"{self.url} did not answer like a hub (HTTP {status})."
            raise kind("not_a_hub", message) from None

    def items(self, path: str, **query: Any) -> Iterator[Json]:
        """Every page of a list."""
        offset, seen = 0, set[object]()
        while offset is not None:
            page = self.get(path, **query, limit=PAGE, offset=offset)
            # A new first item pushes the end of one page onto the next.
            yield from (item for item in page["items"] if _identity(item) not in seen)
            offset, seen = page["next_offset"], set(map(_identity, page["items"]))

    def first(self, path: str, limit: int, **query: Any) -> Json:
        """The first ``limit`` items, or with 0 all of them."""
        found = list(islice(self.items(path, **query), limit + 1 if limit else None))
        return {"items": found[: limit or None], "has_more": 0 < limit < len(found)}

    def find(self, noun: str, prefix: str, *, likely: str) -> Json:
        """The approval or run whose id starts with ``prefix``. ``likely`` is the status to try."""
        path, field, prefix = f"/{noun}s", f"{noun}_id", prefix.lower()
        if _WHOLE_ID.fullmatch(prefix):
            return self.get(f"{path}/{prefix}")
        if not re.fullmatch(r"[0-9a-f-]{4,}", prefix):
            raise misuse(f"Give the {noun}'s id, or at least its first 4 characters.")

        def matches(**query: str) -> Iterator[Json]:
            return (each for each in self.items(path, **query) if each[field].startswith(prefix))

        if len(prefix) < SHORT_ID:
            # Among all, or it could name a newcomer once the one that was meant is settled.
            found = list(matches())
        else:
            found = list(matches(status=likely)) or list(islice(matches(), 1))
        if not found:
            raise Failure("not_found", f"No {noun}'s id starts with {prefix}.")
        if len(found) > 1:
            ids = [each[field] for each in found]
            message = f"{len(ids)} ids start with {prefix}. Give more of it."
            raise Failure("ambiguous_id", message, {"ids": ids})
        return found[0]

    @contextmanager
    def socket(self, topic: str, payload: Json) -> Iterator["ClientConnection"]:
        """A websocket on which the hub has accepted this request. Losing it is ``Unreachable``."""
        from websockets.exceptions import WebSocketException
        from websockets.sync.client import connect

        request = {"message_id": "1", "type": "request", "topic": topic, "payload": payload}
        try:
            with connect(
                f"ws{self.url[4:]}/ws/v1",
                additional_headers=self._credentials(),
                proxy=None if self._direct else True,
                max_size=None,
                open_timeout=5,
                close_timeout=0.5,
            ) as socket:
                socket.send(json.dumps(request))
                reply = json.loads(socket.recv(5))
                if reply["type"] == "response":
                    yield socket
                    return
                reason = reply["payload"]["message"]
        except (OSError, WebSocketException, ImportError, ValueError, KeyError, TypeError) as error:
            reason = str(error) or type(error).__name__
        raise Unreachable("no_socket", f"No websocket at {self.url}/ws/v1: {reason}")

    def _credentials(self) -> dict[str, str]:
        if not self._key:
            raise Failure("no_key", "WISHUB_KEY is not set.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise Failure("not_authenticated", "WISHUB_KEY holds characters that no key has.")
        return {"Authorization": f"Bearer {self._key}"}


def _identity(item: Json) -> object:
    return item.get("approval_id") or item.get("run_id") or item.get("key") or item["name"]
