"""The `fetch` function that unit code calls, the same in both sandboxes."""

import json
from dataclasses import replace
from typing import Any

import httpx

from apps.sandbox import outbound
from apps.sandbox.jobs import Deadline
from apps.sandbox.outbound import Request
from apps.sandbox.recording import Outside, as_json

_REDIRECTS = 5
_HEAD_BYTES = 64 << 10
_TOO_LARGE = f"body may be {outbound.BODY_BYTES >> 20} MiB at most."
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def fetch(
    outside: Outside,
    deadline: Deadline,
    /,
    url: Any,
    method: Any = "GET",
    headers: Any = None,
    body: Any = None,
) -> dict[str, Any]:
    """Raises PermissionError if refused, OSError if it fails, and ValueError for a bad call."""
    request = _request(url, method, headers or {}, body)
    for _hop in range(_REDIRECTS + 1):
        response = outside.send(request, deadline)
        if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
            answer = {"url": request.url, "status": response.status, "headers": response.headers}
            return answer | as_json(response.body)
        request = _redirected(request, response.status, response.headers["location"])
    raise OSError(f"More than {_REDIRECTS} redirects.")


def _request(url: Any, method: Any, headers: Any, body: Any) -> Request:
    if not _is_within([url, method, headers], _HEAD_BYTES):
        raise ValueError(f"url and headers may be {_HEAD_BYTES >> 10} KiB at most.")
    if not _is_within(body, outbound.BODY_BYTES):
        raise ValueError(_TOO_LARGE)
    if not isinstance(url, str):
        raise ValueError("url must be a string.")
    if not isinstance(method, str) or method.upper() not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}.")
    if not isinstance(headers, dict) or not all(
        isinstance(text, str) for pair in headers.items() for text in pair
    ):
        raise ValueError("headers must map strings to strings.")
    headers = {name.lower(): value for name, value in headers.items()}
    if not isinstance(body, str | None):
        body, headers = json.dumps(body), {"content-type": "application/json"} | headers
    if len(data := (body or "").encode()) > outbound.BODY_BYTES:
        raise ValueError(_TOO_LARGE)
    return Request(method.upper(), url, headers, data)


def _is_within(value: Any, room: int) -> bool:
    """Measured before it is written out: a part that is small in the sandbox may recur often."""
    unread = [value]
    while unread:
        item = unread.pop()
        if isinstance(item, int):
            room -= item.bit_length() // 4
        elif isinstance(item, str | list | tuple | dict):
            room -= len(item)
        if room < 0:
            return False
        if isinstance(item, list | tuple | dict):
            unread += [*item, *item.values()] if isinstance(item, dict) else item
    return True


def _redirected(request: Request, status: int, location: str) -> Request:
    old = outbound.parse(request.url)
    try:
        new = old.join(location)
    except (httpx.InvalidURL, ValueError):
        raise OSError("A redirect named no valid URL.") from None
    if status < 307 and request.method != "HEAD":
        request = replace(request, method="GET", body=b"")
    # Any header may hold a credential, which was meant for the first site alone.
    is_same_site = (new.scheme, new.netloc) == (old.scheme, old.netloc)
    return replace(request, url=str(new), headers=request.headers if is_same_site else {})
