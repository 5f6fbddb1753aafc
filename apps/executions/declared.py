"""What a version says about its code."""

import re
from collections.abc import Iterator
from typing import Any

from apps import sandbox
from apps.wisunits.models import Version

_PYTHON = re.compile(r"(py|python)? ?[\d.]*", re.IGNORECASE)
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".cjs")


def code_of(version: Version) -> dict[str, Any]:
    return dict(version.document["layer_1"].get("code", {}))


def can_run(version: Version) -> bool:
    """Whether it has Python code."""
    code = code_of(version)
    return bool(code.get("content", "").strip() and _PYTHON.fullmatch(code.get("language", "")))


def scripts_of(version: Version) -> list[str]:
    return [p for p, file in version.files.items() if p.endswith(_SCRIPTS) or file["executable"]]


def schema_of(version: Version, name: str) -> dict[str, Any]:
    return dict(version.document["layer_1"].get("agent_api", {}).get(name, {}))


def egress_of(version: Version) -> str:
    """The strictest that it states. A word that is no policy blocks."""
    stated = [p if p in sandbox.POLICIES else "blocked" for p in _stated(version, "egress_policy")]
    return min(stated, key=sandbox.POLICIES.index, default="blocked")


def hosts_of(version: Version) -> list[str]:
    hosts = []
    for value in _stated(version, "egress_hosts"):
        # A skill's metadata is all text, so a list arrives as JSON.
        text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
        hosts += re.findall(r"\[[\da-fA-F:]+\](?::\d+)?|[\w*.:/-]+", text)
    return hosts


def _stated(version: Version, name: str) -> Iterator[Any]:
    document = version.document
    for place in document["layer_1"], document, document["layer_2"].get("metadata", {}):
        if name in place:
            yield place[name]
