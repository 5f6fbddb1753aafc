"""What a pack's file may hold, and the pack that it describes."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from apps.safety.described import CHECKSUMS, Description
from apps.safety.registry import SLUG

NAME = r"[a-z][a-z0-9-]{0,39}"
MOST_DAYS = 36_500
MOST_AMOUNT = 10**15


@dataclass(frozen=True)
class PackRule:
    """It matches a call of which all that it states is true."""

    name: str
    effect: str = "approve"
    tool: str = ""
    outside: bool = False
    writes: bool = False
    finds: list[str] = field(default_factory=list)
    large: bool = False
    listed: bool = False
    condition: str = ""
    quorum: int = 1
    exclude_owner: bool = False


@dataclass(frozen=True)
class UnitTerms:
    domain: str = ""
    tag: str = ""
    reviews: list[str] = field(default_factory=list)
    disclaimer: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    # The keys of the metadata that hold its first and last day, and the units to learn first.
    period: list[str] = field(default_factory=list)
    prerequisites: str = ""

    def covers(self, document: dict[str, Any]) -> bool:
        return document.get("domain") == self.domain or self.tag in document.get("tags", ())


@dataclass(frozen=True)
class Pack:
    name: str
    title: str
    source: str
    # By kind, with those of the hub's own detectors that it names.
    labels: dict[str, str]
    detectors: list[Description]
    rules: list[PackRule]
    units: UnitTerms
    description: str = ""
    amount: Decimal | None = None
    amount_fields: list[str] = field(default_factory=list)
    access_minutes: int | None = None
    retention_days: int | None = None

    @property
    def screens(self) -> bool:
        return any(rule.listed for rule in self.rules)


def _object(*required: str, **properties: Any) -> dict[str, Any]:
    closed = {"type": "object", "additionalProperties": False}
    return closed | {"required": list(required), "properties": properties}


def _text(longest: int, pattern: str = r"\S") -> dict[str, Any]:
    return {"type": "string", "maxLength": longest, "pattern": pattern}


def _list(items: dict[str, Any], most: int = 50) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": 1, "maxItems": most}


def _count(most: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": 1, "maximum": most}


_YES = {"const": True}
_KIND = _text(40, rf"^{SLUG}\Z")
_PHRASES = _list(_text(60, r"^[^\W_](.*[^\W_])?\Z"))
_DOMAINS = ["medical", "education", "research", "engineering", "legal", "finance", "game"]

SCHEMA = _object(
    "name",
    "title",
    name=_text(40, rf"^{NAME}\Z"),
    title=_text(100),
    description=_text(500),
    detectors=_list(
        _object(
            "kind",
            kind=_KIND,
            label=_text(100),
            pattern=_text(1000),
            captions=_PHRASES,
            fields=_PHRASES,
            checksum={"enum": list(CHECKSUMS)},
            mask={"type": "boolean"},
        )
    ),
    amount={"type": "number", "minimum": 0, "maximum": MOST_AMOUNT},
    amount_fields=_list(_text(40, r"^(?:[a-z]+|[\u4e00-\u9fff]+)\Z")),
    rules=_list(
        _object(
            "name",
            name=_text(100),
            effect={"enum": ["approve", "deny"]},
            tool=_text(200),
            outside=_YES,
            writes=_YES,
            finds=_list(_KIND),
            large=_YES,
            listed=_YES,
            condition=_text(10_000),
            quorum=_count(20),
            exclude_owner={"type": "boolean"},
        )
    ),
    access_minutes=_count(480),
    retention_days=_count(MOST_DAYS),
    units=_object(
        domain={"enum": _DOMAINS},
        tag=_text(100),
        reviews=_list({"enum": ["L1", "L2", "L4.5", "L3"]}),
        disclaimer=_text(500),
        metadata={"type": "object"},
        period=_list(_text(100), 2) | {"minItems": 2},
        prerequisites=_text(100),
    ),
)
