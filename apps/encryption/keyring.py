"""The hub's keys, stored wrapped under its secret key, and this process's copy of them."""

import threading
from contextlib import suppress

from django.conf import settings
from django.contrib.auth import get_user_model
from django.utils import timezone

from apps.core import crypto, db
from apps.core.access import SYSTEM
from apps.core.errors import Conflict
from apps.encryption import columns
from apps.encryption.models import DataKey, Keyring

_refreshing = threading.Lock()
# The key that this process was last known to write with.
_followed = 0


class WrongKey(Conflict):
    code = "wrong_secret_key"

    def __init__(self) -> None:
        super().__init__(
            "This process does not have the hub's present secret key. Restart it with that key."
        )


def load(*, is_generated: bool = False) -> None:
    """For a process that starts. `is_generated` says that it found no secret key and made one."""
    global _followed
    if not Keyring.objects.exists():
        _adopt(is_generated)
    with _refreshing:
        crypto.held = _read()
        _followed = crypto.held.current


def refresh() -> None:
    """Take up a key that another process has made."""
    with _refreshing:
        if (before := crypto.held) is None:
            return
        if not DataKey.objects.filter(number__gt=before.current).exists():
            return
        crypto.held = _read()


def follow() -> None:
    """Runs in every server and worker, and makes up for having been slow to do so."""
    global _followed
    refresh()
    if crypto.held is None or _followed == (current := crypto.held.current):
        return
    # It may have written under a key that was retired while it was cut off or suspended.
    late = DataKey.objects.filter(number=_followed, retired_at__isnull=False)
    if late.exists():
        with db.atomic():
            db.locked(Keyring.objects.all()).get()
            late.update(retired_at=None)
            newest = DataKey.objects.all()[0]
            db.change(newest, place={}, step=newest.step + 1, finished_at=None)
    _followed = current


def locked() -> Keyring:
    """The caller is in a transaction, and may then wrap keys under this process's secret key."""
    if not Keyring.objects.exists():
        _adopt(is_generated=False)
    ring = db.locked(Keyring.objects.all()).get()
    unwrap(ring.wrapped, "keyring")
    return ring


def wrap(key: bytes, name: object, *, secret: str = "") -> str:
    wrapping = crypto.derive(secret or settings.SECRET_KEY, "wrap")
    return crypto.lock(wrapping, key, f"key/{name}".encode())


def unwrap(wrapped: str, name: object) -> bytes:
    wrapping = crypto.derive(settings.SECRET_KEY, "wrap")
    try:
        return crypto.unlock(wrapping, wrapped, f"key/{name}".encode())
    except crypto.Unreadable:
        raise WrongKey from None


def _read() -> crypto.Keys:
    both = unwrap(Keyring.objects.get().wrapped, "keyring")
    stored = DataKey.objects.filter(is_lost=False).values_list("number", "wrapped")
    data = {number: unwrap(wrapped, number) for number, wrapped in stored}
    return crypto.Keys(max(data), data, both[:32], both[32:])


def _adopt(is_generated: bool) -> None:
    """Store the first keys, unless the data shows that they were other ones."""
    if not _fits_the_data(is_generated):
        raise WrongKey
    first = crypto.first_keys(settings.SECRET_KEY)
    with db.atomic():
        Keyring.objects.create(pk=1, wrapped=wrap(first.digest + first.sign, "keyring"))
        DataKey.objects.create(
            number=1,
            wrapped=wrap(first.data[1], 1),
            created_by=SYSTEM.name,
            finished_at=timezone.now(),
        )


def _fits_the_data(is_generated: bool) -> bool:
    is_empty = True
    for text, context in columns.samples():
        is_empty = False
        with suppress(crypto.Unreadable):
            crypto.reencrypt(text, context=context)
            return True
    return is_empty and not (is_generated and get_user_model().objects.exists())
