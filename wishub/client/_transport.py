"""Getting one request answered: by socket if possible, else by REST, retrying through outages."""

import asyncio
import logging
import random
import time
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from websockets.exceptions import WebSocketException

from ._errors import HubUnreachable, Transient
from ._records import Json
from ._socket import Socket

if TYPE_CHECKING:
    from ._rest import Rest

log = logging.getLogger("wishub.client")

# A hub that has never answered is more likely a wrong address than a restart.
FIRST_CONTACT_SECONDS = 5.0
REPLY_SECONDS = 20.0
SOCKET_RETRY_SECONDS = 60.0
# The socket carries JSON of a few MiB, and a skill's files may come to 50.
DOWNLOADS = ("units.export",)
DOWNLOAD_SECONDS = 300.0
# The socket has an agent's topics, and those that a person's program uses most.
REST_ONLY = (*DOWNLOADS, "agents.invoke")


class Transport:
    def __init__(self, url: str, key: str, retry_seconds: float) -> None:
        self._url, self._key, self._retry_seconds = url, key, retry_seconds
        # A proxy named in the environment cannot reach our loopback, and should not see the key.
        self._direct = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
        self._socket: Socket | None = None
        self._rest: Rest | None = None
        self._connecting = asyncio.Lock()
        self._rest_until = 0.0
        self._reached = False
        self._down = False
        self._closed = False

    async def request(self, topic: str, payload: Json) -> Json:
        """Repeating is safe: keys and claims make every request but a progress event idempotent."""
        # Counted from now, so that a hub which accepts and stays silent gets only one attempt.
        give_up = None if self._reached else time.monotonic() + self._patience()
        pause, seconds = 0.05, DOWNLOAD_SECONDS if topic in DOWNLOADS else REPLY_SECONDS
        while True:
            try:
                async with asyncio.timeout(payload.get("wait", 0) + seconds):
                    reply = await self._attempt(topic, payload)
            except (Transient, TimeoutError) as error:
                if self._closed:
                    raise asyncio.CancelledError from None
                reason = str(error) or "no reply in time"
                give_up = give_up or time.monotonic() + self._patience()
                if time.monotonic() >= give_up:
                    raise HubUnreachable(
                        f"The hub at {self._url} cannot be reached ({reason})."
                    ) from None
                if self._reached and not self._down:
                    log.warning("Lost the hub at %s (%s); retrying.", self._url, reason)
                self._down = True
            else:
                self._reached, self._down = True, False
                return reply
            # Jitter, so that a restarted hub does not meet all its agents in the same instant.
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(pause * 2, 1.0)
            if "wait" in payload:
                # The caller's time has been running; let it decide how much longer to wait.
                payload = {**payload, "wait": 0}

    async def close(self) -> None:
        self._closed = True
        if self._socket:
            await self._socket.close()
        if self._rest:
            await self._rest.close()

    def _patience(self) -> float:
        if self._reached:
            return self._retry_seconds
        return min(self._retry_seconds, FIRST_CONTACT_SECONDS)

    async def _attempt(self, topic: str, payload: Json) -> Json:
        if topic not in REST_ONLY and (socket := await self._open_socket()):
            return await socket.request(topic, payload)
        if self._rest is None:
            from ._rest import Rest  # httpx is slow to import, and most clients never need it.

            self._rest = Rest(self._url, self._key, direct=self._direct)
        try:
            return await self._rest.request(topic, payload)
        except Transient:
            self._rest_until = 0  # It was the hub that was down, not the socket that was barred.
            raise

    async def _open_socket(self) -> Socket | None:
        async with self._connecting:
            if self._socket and self._socket.closed:
                if not self._socket.has_answered:
                    self._use_rest()  # Something accepts the handshake and then hangs up.
                self._socket = None
            if self._socket is None and time.monotonic() >= self._rest_until:
                try:
                    self._socket = await Socket.open(self._url, self._key, direct=self._direct)
                except ConnectionRefusedError as error:
                    raise Transient("connection refused") from error
                except (OSError, WebSocketException, ImportError) as error:
                    # A 403 may be a bad key or a firewall; REST will tell which.
                    log.debug("No socket to %s (%s); using REST.", self._url, error)
                    self._use_rest()
            return self._socket

    def _use_rest(self) -> None:
        self._rest_until = time.monotonic() + SOCKET_RETRY_SECONDS
