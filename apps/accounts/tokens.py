"""Short-lived tokens. Each use looks up the key or the person behind it, so it ends with them."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from apps.accounts import keys, sign_in, two_factor
from apps.accounts.models import Token, User
from apps.audit import services as audit
from apps.core import db, limits
from apps.core import scopes as known
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import NotAuthenticated
from apps.core.rows import Lookup

FAILED, BAD_CREDENTIALS, NO_METHOD = "AUTH_001", "AUTH_002", "AUTH_003"

_TOKEN = Lookup(Token, "digest = %s")
_ACTIVE_USER = Lookup(User, "username = %s AND is_active")


@dataclass(frozen=True)
class Issued:
    token: Token
    access_token: str = field(repr=False)
    refresh_token: str = field(repr=False)


def for_password(
    *, name: str, password: str, code: str, address: str, scopes: Sequence[str] | None
) -> Issued:
    # Before a one-time code is spent on a request that would be refused.
    scopes = keys.within(SYSTEM, scopes)
    try:
        user = sign_in.with_password(name=name, password=password, address=address)
        if user.has_two_factor and code:
            two_factor.check(user, code)
    except NotAuthenticated as error:
        raise NotAuthenticated(error.message, code=BAD_CREDENTIALS) from None
    if user.has_two_factor and not code:
        raise _failed("code_required", "Send `code` too: two-factor sign-in is on.")
    if two_factor.is_missing(user):
        message = "This hub requires two-factor sign-in. Sign in with a browser to set it up."
        raise _failed("two_factor_required", message)
    return _first(user.as_caller(), scopes, stamp=_stamp(user))


def for_key(*, key: str, scopes: Sequence[str] | None) -> Issued:
    prefix, digest = key[:4], keys.digest(key)
    if (source := keys.holder(prefix, digest)) is None:
        message = "This key is unknown, expired or revoked. A token is no key."
        raise NotAuthenticated(message, code=BAD_CREDENTIALS)
    limits.requests.count(source.key_id)
    user = None if source.is_agent else _ACTIVE_USER.first(source.name)
    stamp = _stamp(user) if user else ""
    narrowed = keys.within(source, scopes)
    return _first(source, narrowed, stamp=stamp, key_prefix=prefix, key_digest=digest)


def refresh(refresh_token: str) -> Issued:
    """A refresh token works once. If it comes again it was copied, and its whole family ends."""
    with db.atomic():
        token = _with_family_locked(Q(refresh_digest=keys.digest(refresh_token)))
        if token is None:
            raise NotAuthenticated("This refresh token is unknown.", code=BAD_CREDENTIALS)
        now = timezone.now()
        if token.refresh_expires_at <= now or (source := _source(token)) is None:
            raise _failed("ended", "This refresh token has expired or was revoked.")
        if token.refreshed_at is None:
            limits.requests.count(source.key_id)
            db.change(token, refreshed_at=now)
            token.pk, token.refreshed_at = uuid.uuid4(), None
            return _mint(token, source, "token.refreshed")
        _end_family(token, SYSTEM, "token.reused")
    raise _failed("reused", "This refresh token was used before, so its tokens are now revoked.")


@db.atomic()
def give_up(secret: str) -> None:
    """Whoever holds either token of a pair may end its family. An unknown one is no error."""
    digest = keys.digest(secret)
    token = _with_family_locked(Q(digest=digest) | Q(refresh_digest=digest))
    # One that is refused now may not stay so: a deactivated agent can be activated again.
    if token:
        _end_family(token, _source(token) or SYSTEM, "token.revoked")


@db.atomic()
def revoke(*, actor: Caller, token_id: uuid.UUID) -> None:
    actor.require(Role.ADMIN)
    if (token := _with_family_locked(Q(pk=token_id))) is None:
        raise db.no_such(Token)
    _end_family(token, actor, "token.revoked")


def holder_of(secret: str) -> Caller | None:
    token = _TOKEN.first(keys.digest(secret))
    if token is None or token.expires_at <= timezone.now() or (source := _source(token)) is None:
        return None
    # A rotation may have shortened the key's life since.
    expires_at = min(token.expires_at, source.expires_at or token.expires_at)
    return replace(source, expires_at=expires_at, scopes=known.implied(token.scopes), by_token=True)


def forget_expired() -> None:
    Token.objects.filter(refresh_expires_at__lt=timezone.now()).delete()


def _first(source: Caller, scopes: Sequence[str] | None, **origin: str) -> Issued:
    life = max(settings.WISHUB_REFRESH_SECONDS, settings.WISHUB_TOKEN_SECONDS)
    token = Token(holder_type=source.type, holder=source.name, scopes=scopes, **origin)
    token.family, token.refresh_expires_at = token.pk, timezone.now() + timedelta(seconds=life)
    with db.atomic():
        return _mint(token, source, "token.issued")


def _mint(token: Token, source: Caller, event: str) -> Issued:
    issued = Issued(token, keys.new_secret(Token.PREFIX), keys.new_secret(Token.REFRESH_PREFIX))
    token.digest = keys.digest(issued.access_token)
    token.refresh_digest = keys.digest(issued.refresh_token)
    token.created_at = timezone.now()
    if source.expires_at:
        token.refresh_expires_at = min(token.refresh_expires_at, source.expires_at)
    life = timedelta(seconds=settings.WISHUB_TOKEN_SECONDS)
    token.expires_at = min(token.created_at + life, token.refresh_expires_at)
    token.save(force_insert=True)
    _record(event, token, source, source, scopes=token.scopes)
    return issued


def _source(token: Token) -> Caller | None:
    """Who the token's key or password stands for now."""
    if token.revoked_at:
        return None
    if token.holder_type == "person":
        user = _ACTIVE_USER.first(token.holder)
        if user is None or _stamp(user) != token.stamp:
            return None
        if not token.key_digest:
            # The family stands in for a key: in rate limits, and in what a socket listens to.
            caller = replace(user.as_caller(), key_id=str(token.family))
            return None if two_factor.is_missing(user) else caller
    return keys.holder(token.key_prefix, token.key_digest)


def _with_family_locked(which: Q) -> Token | None:
    """The first row is the family's lock, so that a refresh cannot slip past a revocation."""
    if (found := Token.objects.filter(which).first()) is None:
        return None
    db.locked(Token.objects.filter(pk=found.family)).first()
    return Token.objects.filter(pk=found.pk).first()


def _end_family(token: Token, actor: Caller, event: str) -> None:
    source = _source(token)
    if Token.objects.filter(family=token.family, revoked_at=None).update(revoked_at=timezone.now()):
        _record(event, token, actor, source)


def _stamp(user: User) -> str:
    return keys.digest(f"{user.password}.{user.epoch}")


def _failed(reason: str, message: str) -> NotAuthenticated:
    return NotAuthenticated(message, code=FAILED, details={"reason": reason})


def _record(kind: str, token: Token, actor: Caller, source: Caller | None, **more: Any) -> None:
    """Its subject is what the token's sockets listen to."""
    data = {"holder": token.holder, "family": str(token.family)} | more
    data["source"] = "key" if token.key_digest else "password"
    audit.record(
        kind,
        actor=actor,
        subject=("key", (source and source.key_id) or token.family),
        agent_id=token.holder if token.holder_type == "agent" else "",
        data=data,
    )
