"""What a setting is, and the kinds of value it may take. Read before Django is set up."""

import json
import re
from dataclasses import dataclass, field
from decimal import Decimal
from ipaddress import ip_network
from typing import Any, Generic, Literal, TypeVar
from urllib.parse import urlsplit

T = TypeVar("T")
Domain = Literal["", "unit", "agent_type"]

PREFIX = "WISHUB_"


def noop(text: str) -> str:
    """Marks a text for translation. Django's own needs the settings that are being read."""
    return text


_ = noop


class Kind(Generic[T]):
    name = "text"
    # Ends the sentence "It must …", and is filled in from the kind's fields.
    rule = ""

    def parse(self, text: str) -> T:
        """Raises ValueError if the text breaks the rule."""
        raise NotImplementedError

    def write(self, value: T) -> str:
        return str(value)

    def as_json(self, value: T) -> Any:
        return self.write(value)

    def facts(self) -> dict[str, Any]:
        return vars(self)


def _expect(condition: object) -> None:
    if not condition:
        raise ValueError


@dataclass
class Text(Kind[str]):
    most: int = 10_000
    rule = _("be one line of at most %(most)s characters")

    def parse(self, text: str) -> str:
        _expect(len(text) <= self.most and text.isprintable())
        return text


@dataclass
class Key(Kind[str]):
    least: int
    rule = _("have at least %(least)s characters")

    def parse(self, text: str) -> str:
        _expect(not text or len(text) >= self.least)
        return text


class Words(Kind[list[str]]):
    name = "list"
    rule = _("be words separated by commas or spaces")

    def parse(self, text: str) -> list[str]:
        words = text.replace(",", " ").split()
        _expect(len(text) <= 10_000 and all(word.isprintable() for word in words))
        return words

    def write(self, value: list[str]) -> str:
        return " ".join(value)

    def as_json(self, value: list[str]) -> Any:
        return list(value)


class Hosts(Words):
    rule = _("list hosts, like example.com *.example.org 10.2.0.0/16 wiki.internal:8080")

    def parse(self, text: str) -> list[str]:
        entries = super().parse(text)
        for entry in entries:
            ported = re.fullmatch(r"(\[.+\]|[^:]+):([1-9][0-9]{0,4})", entry)
            _expect(not ported or int(ported[2]) <= 65535)
            host = ported[1] if ported else entry
            if not re.fullmatch(r"\*|(\*\.)?([\w-]+\.)*[\w-]+\.?", host):
                ip_network(host.strip("[]"), strict=False)
        return entries


class Networks(Words):
    rule = _("list addresses or networks, like 127.0.0.1 10.2.0.0/16")

    def parse(self, text: str) -> list[str]:
        entries = super().parse(text)
        for entry in entries:
            ip_network(entry, strict=False)
        return entries


@dataclass
class Number(Kind[int]):
    least: int
    most: int
    # The code counts in bytes where people count in MiB.
    scale: int = 1
    name = "integer"
    rule = _("be a whole number from %(least)s to %(most)s")

    def parse(self, text: str) -> int:
        _expect(re.fullmatch("[0-9]{1,18}", text) and self.least <= int(text) <= self.most)
        return int(text) * self.scale

    def write(self, value: int) -> str:
        return str(self.as_json(value))

    def as_json(self, value: int) -> Any:
        return value if self.scale == 1 else value // self.scale


class Dollars(Kind[Decimal]):
    name = "amount"
    rule = _("be an amount like 2.50")

    def parse(self, text: str) -> Decimal:
        _expect(re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,12})?", text))
        return Decimal(text)

    def write(self, value: Decimal) -> str:
        return f"{Decimal(value):f}"


@dataclass
class Choice(Kind[str]):
    choices: tuple[str, ...]
    name = "choice"
    rule = _("be one of %(choices)s")

    def parse(self, text: str) -> str:
        _expect(text in self.choices)
        return text

    def facts(self) -> dict[str, Any]:
        return {"choices": ", ".join(self.choices)}


class Flag(Kind[bool]):
    name = "boolean"
    rule = _("be on or off")

    def parse(self, text: str) -> bool:
        is_on = text.lower() in ("on", "true", "yes", "1")
        _expect(is_on or text.lower() in ("off", "false", "no", "0"))
        return is_on

    def write(self, value: bool) -> str:
        return "on" if value else "off"

    def as_json(self, value: bool) -> Any:
        return value


@dataclass
class Url(Kind[str]):
    schemes: tuple[str, ...]
    name = "url"
    rule = _("start with %(scheme)s:// and be a valid URL")

    def parse(self, text: str) -> str:
        parts = urlsplit(text)
        _expect(not text or (parts.scheme in self.schemes and "://" in text and parts.port != 0))
        _expect(parts.hostname or parts.scheme not in ("http", "https"))
        # The scheme in lower case, since cookies are secure only if it reads "https".
        return parts.scheme + text[len(parts.scheme) :].rstrip("/")

    def facts(self) -> dict[str, Any]:
        return {"scheme": self.schemes[0]}


class Storage(Kind[dict[str, Any]]):
    """An entry of Django's STORAGES."""

    name = "json"
    rule = _('be JSON like {"BACKEND": "…", "OPTIONS": {}}')

    def parse(self, text: str) -> dict[str, Any]:
        entry = json.loads(text or "{}")
        _expect(isinstance(entry, dict) and (not entry or isinstance(entry.get("BACKEND"), str)))
        return dict(entry)

    def write(self, value: dict[str, Any]) -> str:
        return json.dumps(value) if value else ""


@dataclass
class Setting:
    variable: str
    kind: Kind[Any]
    default: str
    group: str
    about: str = ""
    # Never shown, and never repeated in a message.
    secret: bool = False
    # An admin may change it while the hub runs.
    policy: bool = False
    # What a domain is for this setting, if one may have a value of its own.
    domain: Domain = ""
    # Django's setting that holds the value, and the key within it, if that is not `variable`.
    held_in: tuple[str, ...] = ()
    # What the environment gave, or else the default.
    at_start: Any = field(default=None, repr=False)
    is_given: bool = False

    @property
    def key(self) -> str:
        return self.variable.removeprefix(PREFIX).lower()

    @property
    def rule(self) -> str:
        return self.kind.rule % self.kind.facts()
