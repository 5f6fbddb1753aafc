"""Reads the hub's configuration from the environment, and says what is wrong with it.

Each reader declares a setting and returns its value. A bad value is noted and replaced by the
default, so that `finish` can report all of them at once.
"""

import os
import secrets
import tempfile
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

from apps.configuration import kinds

T = TypeVar("T")

_declared: dict[str, kinds.Setting] = {}
_problems: list[str] = []
_groups = [""]


class Traits(TypedDict, total=False):
    """`kinds.Setting` explains them."""

    about: str
    secret: bool
    policy: bool
    domain: kinds.Domain
    held_in: tuple[str, ...]


def group(title: str) -> None:
    """The heading of the settings that follow, on the page and in the docs."""
    _groups.append(title)


def read(name: str, kind: kinds.Kind[T], default: object = "", **traits: Unpack[Traits]) -> T:
    setting = kinds.Setting(name, kind, str(default), _groups[-1], **traits)
    given = os.environ.get(name, "").strip()
    try:
        value = kind.parse(given or setting.default)
    except (ValueError, RecursionError):
        # A URL may hold a password, so it is not repeated either.
        is_hidden = setting.secret or isinstance(kind, kinds.Url)
        refuse(f"{name} must {setting.rule}{'' if is_hidden else f', not {given!r}'}.")
        value = kind.parse(setting.default)
    setting.at_start, setting.is_given = value, bool(given)
    _declared[setting.key] = setting
    return value


def refuse(problem: str) -> None:
    _problems.append(problem)


def finish() -> dict[str, kinds.Setting]:
    """Every setting by its key, unless something was refused."""
    problems, _problems[:] = list(dict.fromkeys(_problems)), []
    if len(problems) > 1:
        problems = [f"The settings have {len(problems)} problems:", *problems]
    if problems:
        raise ImproperlyConfigured("\n  ".join(problems))
    return _declared


def text(name: str, default: str = "", **traits: Unpack[Traits]) -> str:
    return read(name, kinds.Text(), default, **traits)


def words(name: str, default: str = "", **traits: Unpack[Traits]) -> list[str]:
    return read(name, kinds.Words(), default, **traits)


def number(
    name: str, default: int, *, least: int = 1, most: int = 10**9, **traits: Unpack[Traits]
) -> int:
    return read(name, kinds.Number(least, most), default, **traits)


def seconds(name: str, default: int, **traits: Unpack[Traits]) -> int:
    return number(name, default, most=365 * 86400, **traits)


def mebibytes(name: str, default: int, **traits: Unpack[Traits]) -> int:
    """Given as `…_MIB`, and held in bytes as `…_BYTES`."""
    traits["held_in"] = (name.removesuffix("_MIB") + "_BYTES",)
    return read(name, kinds.Number(1, 1 << 20, scale=1 << 20), default, **traits)


def dollars(name: str, default: str = "0", **traits: Unpack[Traits]) -> Decimal:
    return read(name, kinds.Dollars(), default, **traits)


def choice(name: str, default: str, *others: str, **traits: Unpack[Traits]) -> str:
    return read(name, kinds.Choice((default, *others)), default, **traits)


def flag(name: str, default: str = "off", **traits: Unpack[Traits]) -> bool:
    return read(name, kinds.Flag(), default, **traits)


def url(name: str, *schemes: str, **traits: Unpack[Traits]) -> str:
    return read(name, kinds.Url(schemes), **traits)


def data_dir() -> Path:
    shared = Path(os.environ.get("XDG_DATA_HOME", "").strip() or "~/.local/share")
    given = os.environ.get("WISHUB_DATA_DIR", "").strip()
    return Path(given or shared / "wishub").expanduser().absolute()


def secret_key(folder: Path) -> str:
    """The key in the data folder, which is made on first use."""
    path = folder / "secret.key"
    if not path.exists():
        # Linking a finished file lets processes that start together agree on one whole key.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    if not (key := path.read_text().strip()):
        refuse(f"{path} is empty. Restore it, or set WISHUB_SECRET_KEY.")
    return key


def database(address: str, folder: Path) -> dict[str, Any]:
    # Connections belong to a fixed set of threads (apps.core.pool), so keeping them is safe.
    kept = {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
    if address:
        try:
            parsed: dict[str, Any] = dict(dj_database_url.parse(address))
        except ValueError as error:
            refuse(f"WISHUB_DATABASE_URL: {error}")
        else:
            options = {"connect_timeout": 5, "application_name": "wishub"}
            return parsed | kept | {"OPTIONS": options | parsed.get("OPTIONS", {})}
    return kept | {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": folder / "wishub.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
