"""Which of a tool's arguments say what a call does: a command, SQL, a path or an HTTP method."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _


class Kind(models.TextChoices):
    SHELL = "shell", _("Shell command")
    SQL = "sql", _("SQL")
    HTTP_METHOD = "http_method", _("HTTP method")
    PATH = "path", _("Path")
    TEXT = "text", _("Plain text")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


DELETING = word_set(
    "delete remove rm rmdir unlink purge erase wipe drop truncate destroy trash clean"
)
WRITING = word_set("write edit move rename append patch replace save copy create insert")

# A tool named so does something with its command or query besides running it.
_HANDLING = DELETING | WRITING | word_set("add update set export dump download send email schedule")
_SHELL = word_set("bash sh zsh shell terminal")
_RUNNING = word_set("run exec execute start local command commands cmd process tool")
_DATABASE = word_set("sql sqlite postgres postgresql pg mysql db database")
_QUERYING = _DATABASE | word_set("query statement run exec execute")
_SEARCHING = word_set("search find ask generate")
_REQUESTING = word_set("http https request fetch curl api rest")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


def declared(definition: Mapping[str, Any]) -> dict[str, Any]:
    return dict(definition.get("inputSchema", {}).get("properties", {}))


def runs_queries(tool: str) -> bool:
    """Whether SQL among the arguments of a tool so named is likely to be run."""
    name = set(words(tool.rpartition("__")[2]))
    return bool(name & (_DATABASE | {"query", "statement", "table"})) and not name & _SEARCHING


def guess(definition: Mapping[str, Any]) -> dict[str, str]:
    """A kind can lower a verified tool's risk, so the tool's own name must agree with it."""
    # Hosts put the server's name in front, as in mcp__server__tool.
    name = set(words(definition["name"].rpartition("__")[2]))
    if name & _HANDLING:
        return {}
    is_shell = bool(name & _SHELL) and "power" not in name
    arguments = declared(definition)
    kinds: dict[str, str] = {}
    if is_shell or (name and name <= _RUNNING):
        names = ["command", "commands", "cmd", "argv", *(["script"] if is_shell else [])]
        kinds |= dict.fromkeys(names, Kind.SHELL.value)
    about = [definition.get("description"), arguments.get("query"), arguments.get("statement")]
    is_sql = name & _DATABASE or "sql" in arguments or "SQL" in str(about)
    if is_sql and name & _QUERYING and name.isdisjoint(_SEARCHING):
        kinds |= dict.fromkeys(["sql", "query", "statement"], Kind.SQL.value)
    elif "query" in name and name <= _QUERYING:
        kinds["sql"] = Kind.SQL.value
    if name & _REQUESTING:
        kinds |= dict.fromkeys(["method", "http_method"], Kind.HTTP_METHOD.value)
    # A schema that declares nothing takes anything, and then the usual names stand.
    return {key: kind for key, kind in kinds.items() if key in arguments or not arguments}
