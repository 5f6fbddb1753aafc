from django.db.models import QuerySet

from apps.accounts.models import PersonKey, User
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.rows import Lookup, Question

_PERSON = Lookup(User, "username = %s")


def people(reader: Caller) -> QuerySet[User]:
    reader.require(Role.ADMIN)
    return User.objects.select_related("identity", "second_factor").prefetch_related("groups")


def person(reader: Caller, name: str) -> User:
    """An admin reaches everyone, and anyone else only themselves."""
    reader.require(Role.VIEWER if name == reader.name else Role.ADMIN)
    if (found := _PERSON.first(name)) is None:
        raise db.no_such(User)
    return found


def asking_for(name: str) -> Question:
    return _PERSON, name


def keys_of(reader: Caller, name: str) -> QuerySet[PersonKey]:
    return person(reader, name).keys.all()
