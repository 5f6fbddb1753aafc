"""The kinds of value that single sign-on's settings take. Read before Django is set up."""

import json
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from apps.configuration import kinds
from apps.configuration.kinds import noop as _

# Of a person or a group.
NAME = re.compile(r"\w[\w.@+-]{0,99}")


class Issuer(kinds.Url):
    rule = _("be an https:// URL, or an http:// one on this machine")

    def parse(self, text: str) -> str:
        url = super().parse(text)
        is_local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
        if len(url) > 400 or (urlsplit(url).scheme == "http" and not is_local):
            raise ValueError
        return url


@dataclass
class GroupMap(kinds.Kind[dict[str, list[str]]]):
    """From a provider's groups, whose names may hold anything, to one name or a list of them."""

    example: str
    allowed: tuple[str, ...] = ()
    name = "json"
    rule = _("be JSON like %(example)s")

    def parse(self, text: str) -> dict[str, list[str]]:
        given = json.loads(text or "{}")
        if not isinstance(given, dict):
            raise ValueError
        found = {group: to if isinstance(to, list) else [to] for group, to in given.items()}
        if not all(self._fits(name) for names in found.values() for name in names):
            raise ValueError
        return found

    def write(self, value: dict[str, list[str]]) -> str:
        return json.dumps(value, ensure_ascii=False) if value else ""

    def _fits(self, name: Any) -> bool:
        if self.allowed:
            return name in self.allowed
        return isinstance(name, str) and bool(NAME.fullmatch(name))
