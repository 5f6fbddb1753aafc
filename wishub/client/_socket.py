"""Requests over the hub's websocket, many at a time."""

import asyncio
import itertools
import json

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from ._errors import BadKey, Transient, from_reply
from ._records import Json
from ._values import encode

KEY_REVOKED = 4401


class Socket:
    def __init__(self, connection: ClientConnection) -> None:
        self._connection = connection
        self._ids = itertools.count(1)
        self._waiting: dict[str, asyncio.Future[Json | None]] = {}
        self._reader = asyncio.create_task(self._read())
        self.has_answered = False

    @classmethod
    async def open(cls, url: str, key: str, *, direct: bool) -> "Socket":
        connection = await connect(
            f"ws{url.removeprefix('http')}/ws/v1",
            additional_headers={"Authorization": f"Bearer {key}"},
            proxy=None if direct else True,
            compression=None,
            max_size=None,
            open_timeout=5,
            close_timeout=0.5,
        )
        return cls(connection)

    @property
    def closed(self) -> bool:
        return self._reader.done()

    async def request(self, topic: str, payload: Json) -> Json:
        message_id = str(next(self._ids))
        text = encode(
            {"message_id": message_id, "type": "request", "topic": topic, "payload": payload}
        )
        answer = self._waiting[message_id] = asyncio.get_running_loop().create_future()
        try:
            await self._connection.send(text)
            reply = await answer
        except ConnectionClosed:
            reply = None
        finally:
            del self._waiting[message_id]
        if reply is None:
            if self._connection.close_code == KEY_REVOKED:
                raise BadKey("The key has expired or was revoked.")
            raise Transient("the connection was lost")
        data: Json = reply["payload"]
        if reply["type"] == "error":
            raise from_reply(data.get("status", 400), data)
        return data

    async def close(self) -> None:
        await self._connection.close()
        await self._reader

    async def _read(self) -> None:
        try:
            async for text in self._connection:
                reply = json.loads(text)
                answer = self._waiting.get(reply.get("message_id"))
                if answer and not answer.done() and reply.get("type") in ("response", "error"):
                    self.has_answered = True
                    answer.set_result(reply)
        except (ConnectionClosed, ValueError, AttributeError):
            await self._connection.close()
        finally:
            for answer in self._waiting.values():
                if not answer.done():
                    answer.set_result(None)
