"""The one door to a signed-in session. Every way in leads here, so none skips the second step."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.backends import ModelBackend
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from apps.accounts import two_factor
from apps.accounts.models import User
from apps.audit import services as audit
from apps.core import db

_HALFWAY = "halfway"
_HALFWAY_SECONDS = 600


class Backend(ModelBackend):
    def get_user(self, user_id: Any) -> Any:
        """Pages, the admin and sockets all ask here, so a new requirement ends old sessions."""
        user = super().get_user(user_id)
        return user if isinstance(user, User) and not two_factor.is_missing(user) else None


@dataclass(frozen=True)
class Halfway:
    """Someone who has passed the first step. They are not signed in."""

    user: User
    way: str
    to: str


def begin(request: HttpRequest, user: User, *, way: str, to: str) -> bool:
    """Whether they are now in. If not, `halfway` has them for ten minutes."""
    if not (user.has_two_factor or two_factor.is_required(user)):
        _let_in(request, Halfway(user, way, to), second_factor=False)
        return True
    request.session.cycle_key()
    request.session[_HALFWAY] = {
        "user": user.pk,
        "stamp": user.get_session_auth_hash(),
        "until": timezone.now().timestamp() + _HALFWAY_SECONDS,
        "way": way,
        "to": to,
    }
    return False


def halfway(request: HttpRequest) -> Halfway | None:
    noted = request.session.get(_HALFWAY)
    if not noted or noted["until"] < timezone.now().timestamp():
        return None
    user = User.objects.filter(pk=noted["user"], is_active=True).first()
    if user is None or not constant_time_compare(user.get_session_auth_hash(), noted["stamp"]):
        return None
    return Halfway(user, noted["way"], noted["to"])


def finish_with_code(request: HttpRequest, who: Halfway, code: str) -> None:
    two_factor.check(who.user, code)
    _let_in(request, who, second_factor=True)


def finish_by_setting_up(request: HttpRequest, who: Halfway, secret: str, code: str) -> list[str]:
    """The recovery codes."""
    codes = two_factor.turn_on(who.user, secret=secret, code=code)
    _let_in(request, who, second_factor=True)
    return codes


def _let_in(request: HttpRequest, who: Halfway, *, second_factor: bool) -> None:
    # A fresh session, so that nothing of an earlier one, such as its expiry, carries over.
    request.session.flush()
    with db.atomic():
        auth.login(request, who.user)
        subject, data = ("person", who.user.username), {"way": who.way, "two_factor": second_factor}
        audit.record("person.signed_in", actor=who.user.as_caller(), subject=subject, data=data)
    if who.user.issuer:
        life = timedelta(seconds=settings.WISHUB_OIDC_SESSION_SECONDS)
        request.session.set_expiry(timezone.now() + life)
