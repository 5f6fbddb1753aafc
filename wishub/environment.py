"""Reads the hub's configuration from the environment, and says what is wrong with it."""

import json
import os
import re
import secrets
import tempfile
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def number(name: str, default: int, *, least: int = 1) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < least:
        raise ImproperlyConfigured(f"{name} must be a whole number from {least}, not {value!r}.")
    return int(value)


def dollars(name: str, default: str = "0") -> Decimal:
    value = text(name, default)
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
        raise ImproperlyConfigured(f"{name} must be an amount like 2.50, not {value!r}.")
    return Decimal(value)


def choice(name: str, default: str, *others: str) -> str:
    if (value := text(name, default)) not in (default, *others):
        choices = ", ".join((default, *others))
        raise ImproperlyConfigured(f"{name} must be one of {choices}, not {value!r}.")
    return value


def url(name: str, *schemes: str) -> str:
    value = text(name)
    if value and urlsplit(value).scheme not in schemes:
        # The value may hold a password, so it is not repeated.
        raise ImproperlyConfigured(f"{name} must start with {schemes[0]}://.")
    return value.rstrip("/")


def storage(name: str) -> dict[str, Any]:
    """An entry of Django's STORAGES, written as JSON."""
    try:
        entry = json.loads(text(name, "{}"))
        if entry == {} or isinstance(entry["BACKEND"], str):
            return dict(entry)
    except (ValueError, KeyError, TypeError):
        pass
    raise ImproperlyConfigured(f'{name} must be JSON like {{"BACKEND": "…", "OPTIONS": {{}}}}.')


def data_dir() -> Path:
    shared = Path(text("XDG_DATA_HOME", "~/.local/share"))
    return Path(text("WISHUB_DATA_DIR", str(shared / "wishub"))).expanduser().absolute()


def secret_key(folder: Path) -> str:
    if given := text("WISHUB_SECRET_KEY"):
        if len(given) < 16:
            raise ImproperlyConfigured("WISHUB_SECRET_KEY must have at least 16 characters.")
        return given
    path = folder / "secret.key"
    if not path.exists():
        # Linking a finished file lets processes that start together agree on one whole key.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    if not (key := path.read_text().strip()):
        raise ImproperlyConfigured(f"{path} is empty. Restore it, or set WISHUB_SECRET_KEY.")
    return key


def database(folder: Path) -> dict[str, Any]:
    # Connections belong to a fixed set of threads (apps.core.pool), so keeping them is safe.
    kept = {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
    if address := url("WISHUB_DATABASE_URL", "postgresql", "postgres"):
        try:
            parsed: dict[str, Any] = dict(dj_database_url.parse(address))
        except ValueError as error:
            raise ImproperlyConfigured(f"WISHUB_DATABASE_URL: {error}") from None
        options = {"connect_timeout": 5, "application_name": "wishub"} | parsed.get("OPTIONS", {})
        return parsed | kept | {"OPTIONS": options}
    return kept | {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": folder / "wishub.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
