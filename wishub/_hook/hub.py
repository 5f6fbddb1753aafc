"""The hub's address and key, and one request to it."""

import json
import os
import socket
from typing import Any
from urllib.parse import urlsplit

from wishub._hook.errors import HookError, Unreachable

Json = dict[str, Any]

DEFAULT_URL = "http://127.0.0.1:8000"
_BODY_BYTES = 4 * 1024 * 1024


class Hub:
    def __init__(self, url: str, key: str) -> None:
        self.url, self.key = url.strip().rstrip("/"), key.strip()
        try:
            self._address = urlsplit(self.url)
            self._host, self._port = self._address.hostname or "", self._address.port
            if self._address.scheme not in ("http", "https") or not self._host:
                raise ValueError
        except ValueError:
            raise HookError("The hub's address must be an http:// or https:// URL.") from None
        if not self.key:
            raise HookError("WISHUB_KEY is not set.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise HookError("The key has characters that no key has.")

    @classmethod
    def find(cls, config: str | None) -> "Hub":
        """A named file is the only source, so that no project's environment can redirect it."""
        if config is None:
            url = os.environ.get("WISHUB_URL") or DEFAULT_URL
            return cls(url, os.environ.get("WISHUB_KEY", ""))
        try:
            with open(config, "rb") as file:
                saved = json.load(file)
            return cls(saved["url"], saved["key"])
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            message = f"{config} cannot be read. Run `wishub hook install claude-code` again."
            raise HookError(message) from None

    def send(self, body: Json, *, wait: float = 0, timeout: float) -> tuple[Json, str | None]:
        """The answer to an event and, while that is "pending", the action that it waits for."""
        content = json.dumps(body, ensure_ascii=False).encode(errors="backslashreplace")
        if len(content) > _BODY_BYTES:
            raise HookError("The input is over the hub's limit of 4 MiB.")
        status, reply = self._post(f"hooks/claude-code?wait={wait:.3f}", content, timeout)
        is_passing = status >= 502 or status in (408, 429)
        try:
            envelope = json.loads(reply)
            if status != 200:
                message = f"The hub at {self.url} says: {envelope['error']['message']}"
                raise Unreachable(message) if is_passing else HookError(message)
            answer, waiting_for = envelope["data"]["answer"], envelope["data"]["waiting_for"]
            if _is_answer(answer, is_pending=waiting_for is not None):
                return answer, waiting_for
        except (ValueError, LookupError, TypeError):
            pass
        message = f"{self.url} did not answer like a hub (HTTP {status})."
        raise Unreachable(message) if is_passing else HookError(message)

    def _post(self, route: str, content: bytes, timeout: float) -> tuple[int, bytes]:
        path = f"{self._address.path}/api/v1/{route}"
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        is_local = self._address.scheme == "http" and self._host in ("127.0.0.1", "localhost")
        post = self._post_locally if is_local and not self._address.path else self._post_anywhere
        try:
            return post(path, headers, content, timeout)
        except OSError as error:
            cause = error.strerror or str(error)[:100] or type(error).__name__
            raise Unreachable(f"The hub at {self.url} cannot be reached ({cause}).") from None

    def _post_locally(
        self, path: str, headers: dict[str, str], content: bytes, timeout: float
    ) -> tuple[int, bytes]:
        """In HTTP/1.0, which needs no parser. Importing http.client takes a third of the hook."""
        port = self._port or 80
        headers = headers | {"Host": f"{self._host}:{port}", "Content-Length": str(len(content))}
        lines = [f"POST {path} HTTP/1.0", *(f"{name}: {text}" for name, text in headers.items())]
        with socket.create_connection((self._host, port), timeout) as connection:
            connection.sendall("\r\n".join([*lines, "", ""]).encode() + content)
            reply = b"".join(iter(lambda: connection.recv(1 << 16), b""))
        head, _gap, body = reply.partition(b"\r\n\r\n")
        if not (head.startswith(b"HTTP/1.") and head[9:12].isdigit()):
            raise OSError("no HTTP reply")
        return int(head[9:12]), body

    def _post_anywhere(
        self, path: str, headers: dict[str, str], content: bytes, timeout: float
    ) -> tuple[int, bytes]:
        import http.client

        is_secure = self._address.scheme == "https"
        kind = http.client.HTTPSConnection if is_secure else http.client.HTTPConnection
        connection = kind(self._host, self._port or kind.default_port, timeout=timeout)
        try:
            connection.request("POST", path, content, headers)
            response = connection.getresponse()
            return response.status, response.read()
        except http.client.HTTPException as error:
            raise OSError(str(error) or type(error).__name__) from None
        finally:
            connection.close()


def decision_in(answer: Json) -> Any:
    return answer.get("hookSpecificOutput", {}).get("permissionDecision")


def _is_answer(answer: Any, *, is_pending: bool) -> bool:
    """Claude Code would take a malformed one for no objection."""
    return (
        isinstance(answer, dict)
        and isinstance(answer.get("hookSpecificOutput", {}), dict)
        and decision_in(answer) in (("deny",) if is_pending else (None, "allow", "deny"))
    )
