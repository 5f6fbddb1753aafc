"""Two-factor sign-in: codes from an authenticator app (TOTP), and recovery codes."""

import math
import re
from datetime import timedelta

import pyotp
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _
from pyotp.exceptions import OTPVerificationError

from apps.accounts import keys, selectors, services
from apps.accounts.models import SecondFactor, User
from apps.core import crypto, db
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Conflict, Forbidden, Invalid, NotAuthenticated, TooMany

_RECOVERY_CODES = 10
_FREE_FAILURES = 5
_FIRST_WAIT_SECONDS = 30
_LONGEST_WAIT_SECONDS = 3600


def is_required(user: User) -> bool:
    who = settings.WISHUB_TWO_FACTOR
    return who == "everyone" or (who == "local" and not user.issuer)


def is_missing(user: User) -> bool:
    return is_required(user) and not user.has_two_factor


def new_secret() -> str:
    return pyotp.random_base32()


def is_secret(text: str) -> bool:
    return bool(re.fullmatch("[A-Z2-7]{32}", text))


def qr_code(user: User, secret: str) -> str:
    """An SVG element for an authenticator app to scan."""
    import segno

    uri = pyotp.TOTP(secret).provisioning_uri(name=user.username, issuer_name="WisHub")
    return segno.make_qr(uri).svg_inline(scale=5, dark="#000", light="#fff", omitsize=True)


@db.atomic()
def turn_on(user: User, *, secret: str, code: str) -> list[str]:
    """The recovery codes. Sessions and tokens that were had with one factor end."""
    db.locked(User.objects.all()).get(pk=user.pk)
    if SecondFactor.objects.filter(user=user).exists():
        raise Conflict(_("Two-factor sign-in is already on."), code="two_factor_on")
    if not is_secret(secret) or (step := _step_of(secret, _plain(code))) is None:
        raise Invalid(_("The code is wrong. Check the clock of the device that shows it."))
    sealed = crypto.encrypt(secret, context=_context(user))
    factor = SecondFactor.objects.create(user=user, sealed_secret=sealed, last_step=step)
    services.end_sessions(user)
    services.record("person.two_factor_on", user, user.as_caller())
    return _new_recovery_codes(factor)


def check(user: User, code: str) -> None:
    """Spend a code of either kind. Call it outside a transaction, so that a failure is kept."""
    with db.atomic():
        factor = db.locked(SecondFactor.objects.filter(user=user)).first()
        if factor is None:
            raise Conflict(_("Two-factor sign-in is off."), code="two_factor_off")
        now = timezone.now()
        if factor.closed_until and factor.closed_until > now:
            seconds = math.ceil((factor.closed_until - now).total_seconds())
            message = _("Too many wrong codes. Try again in %(seconds)d seconds.")
            raise TooMany(message % {"seconds": seconds}, details={"seconds": seconds})
        if _spend(factor, user, _plain(code)):
            db.change(factor, failures=0, closed_until=None)
            return
        # A fixed number of tries a minute would find one of a million codes within weeks.
        if (beyond := factor.failures + 1 - _FREE_FAILURES) >= 0:
            wait = min(_FIRST_WAIT_SECONDS << min(beyond, 16), _LONGEST_WAIT_SECONDS)
            db.change(factor, closed_until=now + timedelta(seconds=wait))
        db.change(factor, failures=factor.failures + 1)
        services.record("person.code_refused", user, SYSTEM, failures=factor.failures)
    raise NotAuthenticated(_("The code is wrong or has been used."))


def renew_recovery_codes(user: User, *, code: str) -> list[str]:
    check(user, code)
    with db.atomic():
        factor = db.find(db.locked(SecondFactor.objects.all()), user=user)
        services.record("person.recovery_codes_renewed", user, user.as_caller())
        return _new_recovery_codes(factor)


def turn_off(user: User, *, code: str) -> None:
    """Where it is required, the person sets it up anew at their next sign-in."""
    check(user, code)
    with db.atomic():
        SecondFactor.objects.filter(user=user).delete()
        services.record("person.two_factor_off", user, user.as_caller())


@db.atomic()
def reset(*, actor: Caller, name: str) -> User:
    """For someone who has lost their device and their recovery codes."""
    actor.require(Role.ADMIN)
    user = selectors.person(actor, name)
    # Or a stolen session or key could shed its owner's second factor.
    if (actor.type, actor.name) == ("person", name):
        message = _("You cannot reset your own second factor. Turn it off with a code.")
        raise Forbidden(message)
    if SecondFactor.objects.filter(user=user).delete()[0]:
        services.end_sessions(user)
        services.record("person.two_factor_reset", user, actor)
    return user


def _spend(factor: SecondFactor, user: User, code: str) -> bool:
    if (used := keys.digest(code)) in factor.recovery_digests:
        db.change(factor, recovery_digests=[d for d in factor.recovery_digests if d != used])
        left = len(factor.recovery_digests)
        services.record("person.recovery_code_used", user, user.as_caller(), left=left)
        return True
    step = _step_of(crypto.decrypt(factor.sealed_secret, context=_context(user)), code)
    if step is None or step <= factor.last_step:
        return False
    db.change(factor, last_step=step)
    return True


def _step_of(secret: str, code: str) -> int | None:
    try:
        totp = pyotp.TOTP(secret)
        return totp.verify_and_get_timecode(code, for_time=timezone.now(), valid_window=1)
    except OTPVerificationError:
        return None


def _new_recovery_codes(factor: SecondFactor) -> list[str]:
    """80 random bits each, so a plain digest keeps them, and they outlast the hub's secret key."""
    codes = [new_secret()[:16].lower() for _each in range(_RECOVERY_CODES)]
    db.change(factor, recovery_digests=[keys.digest(code) for code in codes])
    return ["-".join(re.findall("....", code)) for code in codes]


def _plain(code: str) -> str:
    return re.sub(r"[\s-]", "", code).lower()


def _context(user: User) -> str:
    return f"second factor {user.username}"
