"""Progress notifications while a call is held, and the server's own after it."""

import asyncio
from collections.abc import Callable

from .._records import Json
from .jsonrpc import is_id, notification

INTERVAL_SECONDS = 3


class Progress:
    def __init__(self, token: object, send: Callable[[Json], None]) -> None:
        self._token, self._send = token, send
        self._sent = 0
        self._timer: asyncio.TimerHandle | None = None

    def start(self, text: str) -> None:
        """Some clients extend their timeout with each notification."""
        if not is_id(self._token):
            return  # The client did not ask for progress.
        params = {"progressToken": self._token, "progress": self._sent, "message": text}
        self._send(notification("notifications/progress", params))
        self._sent += 1
        self._timer = asyncio.get_running_loop().call_later(INTERVAL_SECONDS, self.start, text)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def shift(self, params: Json) -> None:
        """Values must rise, and the server starts counting from the beginning."""
        for name in ("progress", "total"):
            if isinstance(params.get(name), int | float):
                params[name] += self._sent
