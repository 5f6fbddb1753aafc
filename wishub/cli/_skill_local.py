"""Skills in this machine's own data."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click

from apps.core.errors import HubError
from apps.skills import Found, Layout
from wishub.cli._output import Failure, Json
from wishub.cli.local import local_hub


@contextmanager
def opened() -> Iterator["LocalHub"]:
    try:
        with local_hub():
            yield LocalHub()
    except click.ClickException as error:
        # Only a Failure can be printed as JSON.
        raise error if isinstance(error, Failure) else Failure("no_hub", error.message) from None


class LocalHub:
    """Models can be imported only once `opened` has started Django."""

    def import_skills(self, found: Iterable[Found], namespace: str | None) -> Iterator[Json]:
        from apps.core.access import SYSTEM
        from apps.wisunits import importing

        with _as_over_http():
            yield from importing.import_skills(actor=SYSTEM, found=found, namespace=namespace)

    def archive(self, ref: str, version: str | None, layout: Layout) -> bytes:
        from apps.core.access import SYSTEM
        from apps.wisunits import exporting

        with _as_over_http():
            return exporting.archive(SYSTEM, ref, version=version, layout=layout)[1]

    def unit(self, ref: str) -> Json:
        from apps.core.access import SYSTEM
        from apps.wisunits import selectors

        with _as_over_http():
            unit = selectors.unit(SYSTEM, ref)
        return {"id": unit.pk, "name": unit.name, "version": unit.version}

    def skills(self, namespace: str) -> Iterable[Json]:
        from apps.core.access import SYSTEM
        from apps.wisunits import selectors

        units = selectors.units(SYSTEM, kind="skill", namespace=namespace)
        return [{"id": unit.pk, "name": unit.name, "version": unit.version} for unit in units]

    def public_key(self) -> str:
        from apps.core import crypto

        return crypto.public_key()

    def signature(self, ref: str, version: str) -> Json:
        from apps.core.access import SYSTEM
        from apps.wisunits import integrity

        with _as_over_http():
            return integrity.signed_content(SYSTEM, ref, version)

    def sign(self, earlier_key: str | None) -> list[Json]:
        from apps.core.access import SYSTEM
        from apps.wisunits import integrity

        return list(integrity.sign(actor=SYSTEM, earlier_key=earlier_key or "")["results"])


@contextmanager
def _as_over_http() -> Iterator[None]:
    try:
        yield
    except HubError as error:
        raise Failure(error.code, error.message, error.details) from None
