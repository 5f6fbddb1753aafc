"""This hub's key pair, which is made when it is first asked for."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from apps.audit import services as audit
from apps.core import crypto, db
from apps.core.access import Caller, Role
from apps.sync import wire
from apps.sync.models import Identity
from apps.wisunits import registry

_CONTEXT = "sync/identity"


def own() -> Identity:
    found = Identity.objects.filter(pk=1).first()
    if found is None:
        with db.atomic():
            found = Identity.objects.get_or_create(pk=1, defaults=_new_pair())[0]
    return found


def signed(message: wire.Json) -> bytes:
    private = bytes.fromhex(crypto.decrypt(own().sealed, context=_CONTEXT))
    return wire.pack(Ed25519PrivateKey.from_private_bytes(private), message)


@db.atomic()
def replace(*, actor: Caller) -> Identity:
    """For a key that has leaked or is lost, and for a hub that began as a copy of another."""
    actor.require(Role.ADMIN)
    registry.lock()
    found = own()
    db.change(found, **_new_pair())
    facts = {"public_key": found.public_key}
    audit.record("sync.key_replaced", actor=actor, subject=("sync", "key"), data=facts)
    return found


def _new_pair() -> dict[str, str]:
    key = Ed25519PrivateKey.generate()
    return {
        "public_key": key.public_key().public_bytes_raw().hex(),
        "sealed": crypto.encrypt(key.private_bytes_raw().hex(), context=_CONTEXT),
    }
