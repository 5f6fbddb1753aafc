"""Version numbers: three whole numbers, as in SemVer."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from apps.core import payloads
from apps.core.errors import Invalid
from apps.skills.units import VERSION

FIRST = "1.0.0"


def is_valid(number: object) -> bool:
    return isinstance(number, str) and VERSION.fullmatch(number) is not None


def checked(number: object, *, code: str = "WU_002") -> str:
    if not is_valid(number):
        message = _("A version is three numbers such as 1.4.0, unlike “%(text)s”.")
        text = payloads.shorten(payloads.storable(str(number)), 40)
        raise Invalid(message % {"text": text}, code=code)
    return str(number)


def parts(number: str) -> tuple[int, ...]:
    return tuple(map(int, number.split(".")))


def next_patch(current: str, taken: Collection[str]) -> str:
    """After a rollback, the next number may be in use."""
    major, minor, _patch = parts(current)
    highest = max(parts(n)[2] for n in (current, *taken) if parts(n)[:2] == (major, minor))
    return f"{major}.{minor}.{highest + 1}"


def next_minor(current: str, taken: Collection[str]) -> str:
    major = parts(current)[0]
    highest = max(parts(n)[1] for n in (current, *taken) if parts(n)[0] == major)
    return f"{major}.{highest + 1}.0"
