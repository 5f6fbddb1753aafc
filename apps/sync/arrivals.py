"""A peer's change, checked and scanned like any import. That comes before the transaction."""

import base64
from dataclasses import dataclass

from django.utils.translation import gettext as _

from apps import skills
from apps.core import payloads
from apps.core.errors import HubError, Invalid
from apps.sync import log
from apps.sync.wire import Json
from apps.wisunits import contents, numbers, store


@dataclass
class Arrival:
    change: Json
    # None for a deletion, and for a unit that has an error.
    content: contents.Content | None = None
    error: str = ""

    @property
    def slot(self) -> log.Slot:
        return slot_of(self.change)

    @property
    def revision(self) -> str:
        return str(self.change["revision"])

    @property
    def history(self) -> list[str]:
        return list(self.change["history"])

    @property
    def number(self) -> str:
        return str(self.change["unit"]["number"]) if "unit" in self.change else ""


def slot_of(change: Json) -> log.Slot:
    return change["namespace"], change["name"]


def prepared(change: Json) -> Arrival:
    if (unit := change.get("unit")) is None:
        return Arrival(change)
    try:
        numbers.checked(unit["number"])
        files = dict(_file(path, given) for path, given in unit["files"].items())
        content = contents.prepared(payloads.loads(unit["document"]), None, files)
        if content.document["name"] != change["name"]:
            raise Invalid(_("Its document has another name."))
    except store.OutOfSpace:
        raise
    except HubError as error:
        return Arrival(change, error=payloads.storable(error.message))
    return Arrival(change, content)


def _file(path: str, given: Json) -> tuple[str, skills.File]:
    try:
        data = base64.b64decode(given["base64"], validate=True)
        return skills.check_path(path), skills.File(data, given["executable"])
    except (skills.SkillError, ValueError) as error:
        raise Invalid(f"files: {error}") from None
