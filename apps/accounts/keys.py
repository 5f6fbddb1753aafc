"""Issuing, finding, rotating and revoking keys, for people and agents alike."""

import hashlib
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Key, PersonKey, User
from apps.audit import services as audit
from apps.core import access, db
from apps.core import scopes as known
from apps.core.access import Caller
from apps.core.errors import Conflict, Forbidden, Invalid
from apps.core.rows import Lookup

K = TypeVar("K", bound=Key)

OVERLAP_SECONDS = 86400
MAX_OVERLAP_SECONDS = 30 * 86400

# Recording every use would add a commit to every request.
_USE_RECORDED_EVERY = timedelta(minutes=5)
_KEY = Lookup(PersonKey, "digest = %s")
_ACTIVE_USER = Lookup(User, "id = %s AND is_active")

_holders: dict[str, Callable[[str], Caller | None]] = {}


def register(prefix: str, holder_of: Callable[[str], Caller | None]) -> None:
    """`holder_of` gets the digest of a key."""
    _holders[prefix] = holder_of
    access.register_keys(prefix, lambda secret: holder_of(digest(secret)))


def holder(prefix: str, key_digest: str) -> Caller | None:
    return _holders[prefix](key_digest) if prefix in _holders else None


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def new_secret(prefix: str) -> str:
    return prefix + secrets.token_urlsafe(32)


@db.atomic()
def issue(
    model: type[K],
    *,
    actor: Caller,
    name: str = "",
    expires_at: datetime | None = None,
    scopes: Sequence[str] | None = None,
    **whose: Any,
) -> tuple[K, str]:
    """The new key and its secret, which cannot be had again."""
    if expires_at is not None and expires_at <= timezone.now():
        raise Invalid(_("A key's expiry must lie in the future."))
    if actor.by_token and model is PersonKey:
        message = _("A token cannot issue a person's key, which would outlive it. Use a key.")
        raise Forbidden(message, code="insufficient_scope")
    latest = _latest_expiry(actor)
    if latest and expires_at and expires_at > latest:
        message = _("A key with scopes cannot issue one that outlives it.")
        raise Forbidden(message, code="insufficient_scope")
    secret = new_secret(model.PREFIX)
    key = model(name=name, digest=digest(secret), hint=secret[:8], **whose)
    key.scopes, key.expires_at = within(actor, scopes), expires_at or latest
    key.save(force_insert=True)
    expiry = key.expires_at and key.expires_at.isoformat()
    _record("key.issued", key, actor, scopes=key.scopes, expires_at=expiry)
    return key, secret


@db.atomic()
def rotate(
    keys: QuerySet[K],
    *,
    actor: Caller,
    key_id: Any,
    overlap_seconds: int = OVERLAP_SECONDS,
    expires_at: datetime | None = None,
    **whose: Any,
) -> tuple[K, str]:
    """A key with the old one's name, scopes and length of life. The old one ends after a while."""
    old, now = db.find(db.locked(keys), pk=key_id), timezone.now()
    if old.replaced_by or not old.is_valid:
        message = _("This key has expired, or was revoked or rotated. Issue a new one.")
        raise Conflict(message, code="key_ended")
    if old.scopes is None and actor.scopes is not None:
        message = _("A key with scopes cannot rotate one that has none.")
        raise Forbidden(message, code="insufficient_scope")
    if expires_at is None and old.expires_at:
        last_date = datetime.max.replace(tzinfo=now.tzinfo)
        expires_at = now + min(old.expires_at - old.created_at, last_date - now)
        expires_at = min(expires_at, _latest_expiry(actor) or expires_at)
    new, secret = issue(
        keys.model, actor=actor, name=old.name, expires_at=expires_at, scopes=old.scopes, **whose
    )
    ends_at = now + timedelta(seconds=overlap_seconds)
    ends_at = min(ends_at, old.expires_at or ends_at)
    db.change(old, replaced_by=new.pk, expires_at=ends_at)
    _record("key.rotated", old, actor, replaced_by=str(new.pk), expires_at=ends_at.isoformat())
    return new, secret


@db.atomic()
def revoke(keys: QuerySet[K], *, actor: Caller, key_id: Any) -> K:
    key = db.find(db.locked(keys), pk=key_id)
    if key.revoked_at is None:
        db.change(key, revoked_at=timezone.now())
        _record("key.revoked", key, actor)
    return key


def within(source: Caller, wanted: Sequence[str] | None) -> list[str] | None:
    """The scopes of a key or token that this caller makes. By default, its own."""
    if wanted is None:
        return None if source.scopes is None else sorted(source.scopes)
    if not wanted or not set(wanted) <= set(known.ALL):
        raise Invalid(_("Name at least one of the scopes %(all)s.") % {"all": ", ".join(known.ALL)})
    if source.scopes is not None and (wider := sorted(set(wanted) - source.scopes)):
        message = _("A key cannot pass on scopes that it lacks: %(scopes)s.")
        raise Forbidden(message % {"scopes": ", ".join(wider)}, code="insufficient_scope")
    return sorted(set(wanted))


def find_valid(by_digest: Lookup[K], key_digest: str) -> K | None:
    key = by_digest.first(key_digest)
    if key is None or not key.is_valid:
        return None
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > _USE_RECORDED_EVERY:
        with db.atomic():
            db.change(key, last_used_at=now)
    return key


def using(key: Key, caller: Caller) -> Caller:
    scopes = known.implied(key.scopes)
    return replace(caller, key_id=str(key.pk), expires_at=key.expires_at, scopes=scopes)


def person_of(key_digest: str) -> Caller | None:
    key = find_valid(_KEY, key_digest)
    if key is None or (user := _ACTIVE_USER.first(key.user_id)) is None or not user.roles:
        return None
    return using(key, user.as_caller())


def _latest_expiry(actor: Caller) -> datetime | None:
    """A scoped key's own. Read from the key, since a token made from it ends sooner."""
    if actor.scopes is None:
        return None
    own = PersonKey.objects.filter(pk=actor.key_id).first()
    return own.expires_at if own else None


def _record(kind: str, key: Key, actor: Caller, **more: Any) -> None:
    agent_id = getattr(key, "agent_id", "")
    name = key.user.username if isinstance(key, PersonKey) else agent_id
    data = {"holder": name, "hint": key.hint} | more
    audit.record(kind, actor=actor, subject=("key", key.pk), agent_id=agent_id, data=data)
