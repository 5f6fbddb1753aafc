"""Calling a really gated function where no yes can come, to see that it stays unrun."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wishub.client import AsyncHub, HubError

WRONG_KEY = "a-wrong-key-from-wishub-doctor"
_SECONDS = 15


@dataclass
class Attempt:
    ran: bool = False
    refusal: HubError | None = None


def attempt(url: str) -> Attempt:
    outcome = Attempt()

    async def call() -> None:
        async with AsyncHub(url, WRONG_KEY, retry_seconds=0) as hub:

            @hub.tool
            async def wishub_doctor() -> None:
                """Must never run."""
                outcome.ran = True

            try:
                await asyncio.wait_for(wishub_doctor(), _SECONDS)
            except HubError as error:
                outcome.refusal = error
            except TimeoutError:
                pass

    asyncio.run(call())
    return outcome


@contextmanager
def not_a_hub() -> Iterator[str]:
    """The address of a server that says 200 to everything, as a captive portal would."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Agreeable) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class _Agreeable(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"OK")

    do_POST = do_PUT = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """The default writes each request to standard error."""
