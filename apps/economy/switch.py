"""Whether credits are on. Asking costs no query."""

from django.conf import settings
from django.utils.translation import gettext as _

from apps.core.access import Caller
from apps.economy import errors

SETTING = "credits"


def is_on() -> bool:
    return bool(settings.WISHUB_CREDITS)


def require(caller: Caller, *roles: str) -> None:
    """The caller has one of the roles, and credits are on."""
    caller.require(*roles)
    if not is_on():
        message = _(
            "Credits are off. An admin turns them on under System, Settings, credits, or by "
            'sending {"value": true} to PUT /api/v1/settings/credits.'
        )
        raise errors.TurnedOff(message)
