"""Changing the hub's keys, and encrypting for a caller."""

import os
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import crypto, db, payloads
from apps.core.access import Caller, Role
from apps.core.errors import Conflict, Invalid, NotFound, TooLarge
from apps.encryption import keyring
from apps.encryption.models import DataKey, Keyring

ALGORITHM = "aes256"
# The result is a third larger, and has to fit in the request that decrypts it.
DATA_BYTES = 2 * 1024 * 1024

_KEY_BYTES = 32


def rotate(*, actor: Caller) -> DataKey:
    """Make a new data key. Never call it in a transaction: the key is used once it returns."""
    actor.require(Role.ADMIN)
    with db.atomic():
        keyring.locked()
        key = _new_key(actor)
        audit.record("encryption.rotation_started", actor=actor, subject=("encryption", key.number))
    if crypto.held is None:
        keyring.load()
    keyring.refresh()
    return key


@db.atomic()
def change_secret_key(*, actor: Caller, secret: str, new_signing_key: bool = False) -> None:
    """Wrap the same keys under another secret key, so that all that they made stays valid."""
    actor.require(Role.ADMIN)
    if len(secret) < 16 or secret != secret.strip() or not secret.isprintable():
        raise Invalid("A secret key has at least 16 printable characters, and no space at an end.")
    if secret == settings.SECRET_KEY:
        raise Invalid("That is the hub's secret key already.")
    ring = keyring.locked()
    both = keyring.unwrap(ring.wrapped, "keyring")
    if new_signing_key:
        both = both[:_KEY_BYTES] + os.urandom(_KEY_BYTES)
    db.change(ring, wrapped=keyring.wrap(both, "keyring", secret=secret), wrapped_at=timezone.now())
    for key in DataKey.objects.filter(is_lost=False):
        plain = keyring.unwrap(key.wrapped, key.number)
        db.change(key, wrapped=keyring.wrap(plain, key.number, secret=secret))
    audit.record(
        "encryption.secret_key_changed",
        actor=actor,
        subject=("encryption", "keyring"),
        data={"new_signing_key": new_signing_key},
    )


def give_up_lost_key(*, actor: Caller) -> None:
    """Go on under this process's secret key. What the lost one encrypted stays unreadable."""
    actor.require(Role.ADMIN)
    try:
        keyring.load(is_generated=True)
    except keyring.WrongKey:
        pass
    else:
        raise Conflict("This is the hub's secret key, so there is nothing to give up.")
    with db.atomic():
        DataKey.objects.get_or_create(number=1, defaults={"created_by": actor.name})
        DataKey.objects.update(is_lost=True)
        wrapped = keyring.wrap(os.urandom(2 * _KEY_BYTES), "keyring")
        Keyring.objects.update_or_create(
            pk=1, defaults={"wrapped": wrapped, "wrapped_at": timezone.now()}
        )
        # They serve only to mask, and a run could not even be stopped without reading them.
        apps.get_model("runs.Run").objects.exclude(sealed_secrets="").update(sealed_secrets="")
        key = _new_key(actor)
        audit.record("encryption.key_given_up", actor=actor, subject=("encryption", key.number))
    keyring.load()


def encrypt(*, actor: Caller, data: Any, algorithm: str = ALGORITHM) -> str:
    _require_known(algorithm)
    if len(payloads.dumps(data)) > DATA_BYTES:
        message = _("The data may be %(limit)d MiB at most.") % {"limit": DATA_BYTES >> 20}
        raise TooLarge(message, details={"limit": DATA_BYTES})
    return crypto.encrypt(data, context=_context(actor))


def decrypt(*, actor: Caller, encrypted_data: str, algorithm: str = ALGORITHM) -> Any:
    _require_known(algorithm)
    try:
        return crypto.decrypt(encrypted_data, context=_context(actor))
    except crypto.Unreadable:
        message = _("This was not encrypted for you by this hub, or it was altered.")
        raise Invalid(message, code="ENC_002") from None


def _context(actor: Caller) -> str:
    """No stored value has such a context, so the routes neither read nor forge one."""
    return f"caller/{actor.type}/{actor.name}"


def _require_known(algorithm: str) -> None:
    if algorithm != ALGORITHM:
        message = _("The only algorithm is %(name)s.") % {"name": ALGORITHM}
        raise NotFound(message, code="ENC_003")


def _new_key(actor: Caller) -> DataKey:
    number = DataKey.objects.aggregate(last=Max("number"))["last"] + 1
    wrapped = keyring.wrap(os.urandom(_KEY_BYTES), number)
    return DataKey.objects.create(number=number, wrapped=wrapped, created_by=actor.name)
