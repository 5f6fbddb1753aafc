"""HTTP to one MCP endpoint. Failures name its host alone: a path or a query may be a secret."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx
from httpx_sse import EventSource

from wishub import __version__

from .._records import Json
from .upstream import UpstreamFailed, messages_in

CONNECT_SECONDS = 10
MAX_REDIRECTS = 5
# Below the 5 s of common servers: a call sent as its connection closes could not be repeated.
KEEPALIVE_SECONDS = 4

_HINTS = {
    401: "Check the credentials in --header or --header-env.",
    403: "Check the credentials in --header or --header-env.",
    404: "Check the URL.",
    405: "Check that the URL is a Streamable HTTP endpoint.",
}


@dataclass
class Position:
    """Where to take up an event stream again, and how soon."""

    event_id: str = ""
    retry_seconds: float = 1.0


class Endpoint:
    def __init__(self, url: httpx.URL, headers: Mapping[str, str]) -> None:
        self._url = url
        self._http = httpx.AsyncClient(
            headers={"User-Agent": f"wishub/{__version__}"},
            # Each open request holds a connection, and a tool may take any time.
            limits=httpx.Limits(max_connections=None, keepalive_expiry=KEEPALIVE_SECONDS),
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            # A proxy named in the environment cannot reach our loopback.
            trust_env=url.host not in ("localhost", "127.0.0.1", "::1"),
        )
        self._http.headers.update(headers)

    @asynccontextmanager
    async def open(
        self, method: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> AsyncIterator[httpx.Response]:
        accept = "text/event-stream" if method == "GET" else "application/json, text/event-stream"
        kinds = {"Accept": accept} | ({"Content-Type": "application/json"} if body else {})
        request = self._http.build_request(
            method, self._url, headers={**headers, **kinds}, content=body
        )
        try:
            response = await self._send(request)
            try:
                yield response
            finally:
                await response.aclose()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise self.failure(f"cannot be reached ({str(error) or 'no answer'}).") from None
        except httpx.HTTPError as error:
            # Its text may quote what was sent.
            what = f"broke off the connection ({type(error).__name__})."
            raise self.failure(what, may_have_arrived=True) from None

    def failure(self, what: str, *, may_have_arrived: bool = False) -> UpstreamFailed:
        reason = f"The MCP server at {host_of(self._url)} {what}"
        return UpstreamFailed(reason, may_have_arrived=may_have_arrived)

    def refusal(self, response: httpx.Response) -> UpstreamFailed:
        status = response.status_code
        words = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
        what = f"answered HTTP {words}. {_HINTS.get(status, '')}".strip()
        # A gateway that gives up on a slow server says 408, 499 or 5xx.
        return self.failure(what, may_have_arrived=status >= 499 or status == 408)

    async def close(self) -> None:
        await self._http.aclose()

    async def _send(self, request: httpx.Request) -> httpx.Response:
        for _ in range(MAX_REDIRECTS):
            response = await self._http.send(request, stream=True)
            if (onward := response.next_request) is None:
                return response
            await response.aclose()
            # 303 is how a server says that it has dealt with a POST.
            handled = response.status_code == 303
            if (onward.url.scheme, onward.url.netloc) != (self._url.scheme, self._url.netloc):
                target = f"{onward.url.scheme}://{host_of(onward.url)}"
                what = (
                    f"redirects to {target}, and the proxy follows no redirect to another origin."
                )
                raise self.failure(what, may_have_arrived=handled)
            if onward.method != request.method:
                what = f"answered with a redirect (HTTP {response.status_code}). Check the URL."
                raise self.failure(what, may_have_arrived=handled)
            request = onward
        raise self.failure("redirects too often.")


def host_of(url: httpx.URL) -> str:
    return url.netloc.decode()


def is_stream(response: httpx.Response) -> bool:
    return response.is_success and "text/event-stream" in response.headers.get("Content-Type", "")


async def messages_of(response: httpx.Response, position: Position) -> AsyncIterator[Json]:
    if not is_stream(response):
        for message in messages_in((await response.aread()).decode(errors="replace")):
            yield message
        return
    async for event in EventSource(response).aiter_sse():
        position.event_id = event.id or position.event_id
        if event.retry is not None:
            position.retry_seconds = min(max(event.retry, 50), 60_000) / 1000
        if event.event == "message":
            for message in messages_in(event.data):
                yield message
