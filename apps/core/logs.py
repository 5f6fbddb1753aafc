"""The two formats of the log. Both name the request and leave secrets out."""

import json
import logging
import re
from datetime import UTC, datetime
from functools import cache
from typing import Any
from urllib.parse import unquote, urlsplit

from django.conf import settings

from apps.core import visits

_HIDDEN = "[hidden]"
# The hub's own messages hold none of these. Those of libraries and of exceptions may.
_SECRETS = re.compile(
    r"(?P<link>/(?:sign-in|set-up)/)[\w-]{20,}"
    r"|(?P<key>\bwh[a-z]_)[\w.:-]{20,}"
    r"|(?P<bearer>\b[Bb]earer )[\w.~+/=-]{16,}"
    r"|(?P<login>://)[^\s/]+(?=@)"
    r"|(?P<query>\?)[\w.%-]+=[^\s'\"]*"
)
_SHORTEST_SECRET = 8
# These carry on by themselves when Redis is back. A task or a request that it fails is a bug.
_RIDE_OUT_REDIS = ("channels_redis.", "celery.worker", "kombu.")


def scrub(text: str) -> str:
    for secret in _configured_secrets():
        text = text.replace(secret, _HIDDEN)
    return _SECRETS.sub(lambda found: found[found.lastgroup or 0] + _HIDDEN, text)


@cache
def _configured_secrets() -> list[str]:
    found = [settings.SECRET_KEY]
    for setting in settings.WISHUB_SETTINGS.values():
        if setting.secret and isinstance(value := setting.at_start, str):
            password = (urlsplit(value).password or "") if setting.kind.name == "url" else value
            found += [password, unquote(password)]
    return [secret for secret in found if len(secret) >= _SHORTEST_SECRET]


def _facts(record: logging.LogRecord) -> dict[str, Any]:
    """What was logged with `extra={"facts": …}`, after the request's id."""
    visit = visits.current.get()
    facts = ({"request_id": visit.id} if visit else {}) | getattr(record, "facts", {})
    return {name: scrub(v) if isinstance(v, str) else v for name, v in facts.items() if v != ""}


class OutagesInOneLine(logging.Filter):
    """While Redis is away, libraries would log a traceback for every try."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and record.name.startswith(_RIDE_OUT_REDIS):
            from redis import exceptions

            error = record.exc_info[1]
            if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError):
                record.msg, record.args = "%s (Redis: %s)", (record.getMessage(), error)
                record.exc_info = record.exc_text = None
        return True


class Text(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s %(message)s")

    def formatMessage(self, record: logging.LogRecord) -> str:
        facts = [f"{name}={value}" for name, value in _facts(record).items()]
        return " ".join([super().formatMessage(record), *facts])

    def format(self, record: logging.LogRecord) -> str:
        return scrub(super().format(record))


class JSON(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": scrub(record.getMessage()),
        } | _facts(record)
        if record.exc_info:
            line["exception"] = scrub(self.formatException(record.exc_info))
        return json.dumps(line, default=str)
