"""Where the secret key comes from, and what to say when it is not the hub's."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from apps.core.errors import HubError
from wishub import environment


def file() -> Path | None:
    """None if the environment gives the key."""
    is_given = os.environ.get("WISHUB_SECRET_KEY", "").strip()
    return None if is_given else environment.data_dir() / "secret.key"


def source() -> str:
    return str(file() or "WISHUB_SECRET_KEY")


@contextmanager
def kept_only_if_used() -> Iterator[bool]:
    """Loading the settings makes a key if there is none, and this says whether it will.

    If the hub or a backup is then refused, it is removed, or it would pass for the hub's own.
    """
    path = file()
    is_generated = path is not None and not os.path.lexists(path)
    try:
        yield is_generated
    except HubError as error:
        if path and is_generated and error.code in ("wrong_secret_key", "BK_003"):
            path.unlink(missing_ok=True)
        raise


def refusal(is_generated: bool) -> HubError:
    if (path := file()) and successor(path).exists():
        fix = f"A change of it was cut short: rename {successor(path)} to {path.name}."
    else:
        fix = (
            "Put back the secret.key or the WISHUB_SECRET_KEY that the hub last ran with; every "
            "server and worker needs the same. If it is lost for good, run "
            "`wishub encryption give-up-lost-key`."
        )
    if is_generated:
        cause = f"The hub's secret key is missing: no {source()}, and no WISHUB_SECRET_KEY."
    else:
        cause = f"The secret key in {source()} is not the one that this hub's data is under."
    return HubError(f"{cause} {fix}", code="wrong_secret_key")


def successor(path: Path) -> Path:
    return path.with_name(f"{path.name}.new")


def prepare(path: Path, secret: str) -> None:
    """The new key is on the disk before the database needs it."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(secret)
        draft.flush()
        os.fsync(draft.fileno())
        successor(path).unlink(missing_ok=True)
        os.link(draft.name, successor(path))
    _sync(path.parent)


def replace(path: Path) -> Path:
    """Returns where the earlier key now is, which the earlier backups need."""
    number = 1
    while os.path.lexists(earlier := path.with_name(f"{path.name}.old-{number}")):
        number += 1
    os.link(path, earlier)
    os.replace(successor(path), path)
    _sync(path.parent)
    return earlier


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
