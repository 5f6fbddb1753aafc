"""First steps in for people: a password, a one-time link, and the first admin's set-up.

Each says who someone is. `sessions.begin` lets them in, after the second step if they have one.
"""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth import authenticate
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts import keys, services
from apps.accounts.models import OneTimeLink, SignInAttempt, User
from apps.audit import services as audit
from apps.core import db
from apps.core.access import SYSTEM, Role
from apps.core.errors import NotAuthenticated, NotFound, TooMany

_WINDOW = timedelta(minutes=1)
_LINK_LIFE = timedelta(hours=24)
# An office or a proxy puts many people behind one address.
_NAMES_PER_ADDRESS = 5


def with_password(*, name: str, password: str, address: str) -> User:
    name = name[:150]
    # Counted before the slow check, so that guesses sent together cannot all slip under.
    with db.atomic():
        attempt = SignInAttempt.objects.create(username=name.lower()[:150], address=address)
    recent = SignInAttempt.objects.filter(created_at__gt=timezone.now() - _WINDOW)
    limit = settings.WISHUB_SIGN_IN_FAILURES
    if (
        recent.filter(username=attempt.username).count() > limit
        or recent.filter(address=address).count() > limit * _NAMES_PER_ADDRESS
    ):
        attempt.delete()
        message = _("Too many failed sign-ins: the limit is %(limit)d a minute. Wait a minute.")
        raise TooMany(message % {"limit": limit})
    user = authenticate(username=name, password=password)
    with db.atomic():
        if isinstance(user, User):
            attempt.delete()
            return user
        # An unknown name is left out: it is often a password typed in the wrong field.
        subject = ("sign_in", name if User.objects.filter(username=name).exists() else "")
        audit.record("person.sign_in_failed", actor=SYSTEM, subject=subject, data={"from": address})
    raise NotAuthenticated(_("The name or the password is wrong."))


def make_link(user: User | None) -> str:
    """The token of a link that signs this person in or, for None, sets up the first admin."""
    token = secrets.token_urlsafe(32)
    expires_at = timezone.now() + _LINK_LIFE
    OneTimeLink.objects.create(digest=keys.digest(token), user=user, expires_at=expires_at)
    return token


@db.atomic()
def with_link(token: str) -> User:
    link = db.locked(_links(token).filter(user__is_active=True)).first()
    if link is None or link.user is None:
        raise _spent()
    link.delete()
    return link.user


def check_set_up_link(token: str) -> None:
    if User.objects.exists() or not _links(token).filter(user=None).exists():
        raise _spent()


@db.atomic()
def set_up(*, token: str, name: str, password: str) -> User:
    # Each start prints its own link, and all of them are locked so that only one can win.
    links = list(db.locked(OneTimeLink.objects.filter(user=None).order_by("pk")))
    check_set_up_link(token)
    OneTimeLink.objects.filter(pk__in=[link.pk for link in links]).delete()
    return services.add_person(actor=SYSTEM, name=name, roles=[Role.ADMIN], password=password)


@db.atomic()
def note_sign_out(user: User) -> None:
    services.record("person.signed_out", user, user.as_caller())


def forget_expired() -> None:
    SignInAttempt.objects.filter(created_at__lt=timezone.now() - _WINDOW).delete()
    OneTimeLink.objects.filter(expires_at__lt=timezone.now()).delete()


def _links(token: str) -> QuerySet[OneTimeLink]:
    return OneTimeLink.objects.filter(digest=keys.digest(token), expires_at__gt=timezone.now())


def _spent() -> NotFound:
    return NotFound(_("This link has been used or has expired."))
