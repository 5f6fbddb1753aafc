"""Issuing, finding and revoking keys, for people and agents alike."""

import hashlib
import secrets
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Key, PersonKey, User
from apps.audit import services as audit
from apps.core import db
from apps.core.access import Caller
from apps.core.errors import Invalid
from apps.core.rows import Lookup

K = TypeVar("K", bound=Key)

# Recording every use would add a commit to every request.
_USE_RECORDED_EVERY = timedelta(minutes=5)
_KEY = Lookup(PersonKey, "digest = %s")
_ACTIVE_USER = Lookup(User, "id = %s AND is_active")


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


@db.atomic()
def issue(
    model: type[K], *, actor: Caller, name: str, expires_at: datetime | None, **holder: Any
) -> tuple[K, str]:
    """The new key and its secret, which cannot be had again."""
    if expires_at is not None and expires_at <= timezone.now():
        raise Invalid(_("A key's expiry must lie in the future."))
    secret = model.PREFIX + secrets.token_urlsafe(32)
    key = model(name=name, digest=digest(secret), hint=secret[:8], expires_at=expires_at, **holder)
    key.save(force_insert=True)
    _record("key.issued", key, actor)
    return key, secret


@db.atomic()
def revoke(keys: QuerySet[K], *, actor: Caller, key_id: Any) -> K:
    key = db.find(db.locked(keys), pk=key_id)
    if key.revoked_at is None:
        db.change(key, revoked_at=timezone.now())
        _record("key.revoked", key, actor)
    return key


def find_valid(by_digest: Lookup[K], secret: str) -> K | None:
    key = by_digest.first(digest(secret))
    if key is None or not key.is_valid:
        return None
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > _USE_RECORDED_EVERY:
        with db.atomic():
            db.change(key, last_used_at=now)
    return key


def person_of(secret: str) -> Caller | None:
    key = find_valid(_KEY, secret)
    if key is None or (user := _ACTIVE_USER.first(key.user_id)) is None:
        return None
    return replace(user.as_caller(), key_id=str(key.pk), expires_at=key.expires_at)


def _record(kind: str, key: Key, actor: Caller) -> None:
    agent_id = getattr(key, "agent_id", "")
    holder = key.user.username if isinstance(key, PersonKey) else agent_id
    data = {"holder": holder, "hint": key.hint}
    audit.record(kind, actor=actor, subject=("key", key.pk), agent_id=agent_id, data=data)
