"""What the skill commands need of a hub, be it over HTTP or on this machine."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from apps.skills import Found, Layout
from wishub.cli._output import Json


class Hub(Protocol):
    def import_skills(self, found: Iterable[Found], namespace: str | None) -> Iterator[Json]:
        """One result for each, in order."""

    def archive(self, ref: str, version: str | None, layout: Layout) -> bytes: ...

    def unit(self, ref: str) -> Json:
        """Has `id`, `name` and `version`."""

    def skills(self, namespace: str) -> Iterable[Json]: ...

    def public_key(self) -> str: ...

    def signature(self, ref: str, version: str) -> Json:
        """With the content that it covers."""

    def sign(self, earlier_key: str | None) -> list[Json]: ...


@contextmanager
def connect() -> Iterator[Hub]:
    if os.environ.get("WISHUB_KEY", "").strip():
        from wishub.cli._skill_remote import RemoteHub

        yield RemoteHub(seconds=300)
    else:
        from wishub.cli._skill_local import opened

        with opened() as hub:
            yield hub
