"""All that code learns from outside: recorded as it happens, or played back."""

import base64
import secrets
import socket
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from apps.sandbox import outbound
from apps.sandbox.egress import Egress
from apps.sandbox.jobs import Deadline
from apps.sandbox.outbound import Refused, Request, Response

Entry = dict[str, Any]

_REQUESTS = 100
_RECORDED_BYTES = 4 << 20
_READINGS = 1000


class Outside(ABC):
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.clock: list[float] = []
        self.requests: list[Entry] = []
        self._bytes = 0
        self._lock = threading.Lock()

    @property
    def was_reached(self) -> bool:
        """Whether anything may have left, so that running the code again could repeat it."""
        return any(not entry.get("refused") for entry in self.requests)

    def start_over(self) -> None:
        self.clock, self.requests, self._bytes = [], [], 0

    def now(self) -> float:
        reading = self._read_clock()
        if len(self.clock) < _READINGS:
            self.clock.append(reading)
        return reading

    def send(self, request: Request, deadline: Deadline) -> Response:
        with self._noting(request) as entry:
            response = self._answer(request, deadline)
            self._count(response)
            answer = {"status": response.status, "headers": response.headers}
            entry["response"] = answer | as_json(response.body)
            return response

    def tunnel(self, target: str, deadline: Deadline) -> socket.socket:
        """What passes through is encrypted, so only the target is recorded."""
        with self._noting(Request("CONNECT", f"https://{target}", {})) as entry:
            return self._open(entry["url"], deadline)

    def _read_clock(self) -> float:
        return time.time()

    @abstractmethod
    def _answer(self, request: Request, deadline: Deadline) -> Response: ...

    @abstractmethod
    def _open(self, url: str, deadline: Deadline) -> socket.socket: ...

    @contextmanager
    def _noting(self, request: Request) -> Iterator[Entry]:
        entry = _entry_for(request)
        self._count(request)
        with self._lock:
            if len(self.requests) >= _REQUESTS:
                raise Refused(f"An execution may make {_REQUESTS} requests at most.")
            self.requests.append(entry)
        try:
            yield entry
        except OSError as error:
            entry |= {"error": str(error), "refused": isinstance(error, Refused)}
            raise

    def _count(self, message: Request | Response) -> None:
        with self._lock:
            self._bytes += len(repr({**vars(message), "body": ""})) + len(message.body)
            if self._bytes > _RECORDED_BYTES:
                raise OSError(f"Requests and answers may be {_RECORDED_BYTES >> 20} MiB in all.")


class Recorder(Outside):
    def __init__(self, egress: Egress) -> None:
        super().__init__(secrets.randbits(31))
        self._egress = egress

    def _answer(self, request: Request, deadline: Deadline) -> Response:
        return outbound.send(self._egress, request, deadline)

    def _open(self, url: str, deadline: Deadline) -> socket.socket:
        return outbound.connect(self._egress, outbound.parse(url), deadline)


class Replayer(Outside):
    """It has no way to the network."""

    def __init__(self, *, seed: int, clock: Sequence[float], requests: Sequence[Entry]) -> None:
        super().__init__(seed)
        self._readings, self._unused = clock, list(requests)

    def _read_clock(self) -> float:
        index = len(self.clock)
        return self._readings[index] if index < len(self._readings) else time.time()

    def _answer(self, request: Request, deadline: Deadline) -> Response:
        answer = self._take(request)
        body = base64.b64decode(answer["base64"]) if "base64" in answer else answer["text"].encode()
        return Response(answer["status"], answer["headers"], body)

    def _open(self, url: str, deadline: Deadline) -> socket.socket:
        self._take(Request("CONNECT", url, {}))
        raise Refused("A tunnel cannot be replayed.")

    def _take(self, request: Request) -> Entry:
        wanted = _entry_for(request)
        keys = ("method", "url", "text", "base64")
        with self._lock:
            same = (e for e in self._unused if all(e.get(k) == wanted.get(k) for k in keys))
            if (found := next(same, None)) is None:
                raise Refused("The trace has no such request, and a replay has no network.")
            self._unused.remove(found)
        if "error" in found:
            raise (Refused if found["refused"] else OSError)(found["error"])
        if "response" not in found:
            raise Refused("The answer was not recorded, and a replay has no network.")
        return dict(found["response"])


def as_json(body: bytes) -> Entry:
    try:
        return {"text": body.decode()}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(body).decode()}


def _entry_for(request: Request) -> Entry:
    sent = {"method": request.method, "url": request.url, "headers": request.headers}
    return sent | as_json(request.body)
