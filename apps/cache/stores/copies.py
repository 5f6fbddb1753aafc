from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from django.utils import timezone


def now() -> float:
    return timezone.now().timestamp()


@dataclass(frozen=True)
class Copy:
    """A value as JSON, with the tag of the write that it comes from."""

    tag: str
    expires: float
    data: bytes

    def packed(self) -> bytes:
        return f"{self.tag} {self.expires!r} {len(self.data)}\n".encode() + self.data


def unpacked(raw: bytes) -> Copy | None:
    """None for anything but a whole copy, such as a file that a power cut left short."""
    head, _newline, data = raw.partition(b"\n")
    try:
        tag, expires, size = head.decode().split(" ")
        return Copy(tag, float(expires), data) if int(size) == len(data) else None
    except ValueError:
        return None


class Store(Protocol):
    """What holds one cache level. A failure is a `StoreError`."""

    kind: str

    def get(self, name: str) -> Copy | None: ...

    def put(self, name: str, copy: Copy) -> None: ...

    def delete(self, names: Collection[str]) -> None: ...
