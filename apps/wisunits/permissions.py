"""Units and namespaces in "may X do Y"."""

from django.utils.translation import gettext as _

from apps.accounts import permissions
from apps.core.access import Caller
from apps.core.errors import Forbidden
from apps.wisunits import namespaces, selectors, services


def register() -> None:
    permissions.register("unit", "read", "units.get", selectors.unit)
    permissions.register("unit", "write", "units.update", services.changeable)
    permissions.register("unit", "delete", "units.delete", services.deletable)
    permissions.register("namespace", "read", "units.list", _read_in)
    permissions.register("namespace", "write", "units.create", _write_in)
    permissions.register("namespace", "admin", "namespaces.change", _manage)


def _read_in(caller: Caller, name: str) -> None:
    if namespaces.named(caller, name).name in namespaces.hidden_from(caller):
        raise Forbidden(_("Its units are hidden from those who are not among its readers."))


def _write_in(caller: Caller, name: str) -> None:
    # Looked up first, because a new unit would create a missing namespace.
    namespaces.for_new_unit(caller, namespaces.named(caller, name).name)


def _manage(caller: Caller, name: str) -> None:
    namespaces.Rights(caller).require_manage(namespaces.named(caller, name))
