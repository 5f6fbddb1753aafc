"""Executions as one reader may see them."""

from uuid import UUID

from django.db.models import QuerySet

from apps.core import db
from apps.core.access import Caller
from apps.core.errors import NotFound
from apps.executions import errors
from apps.executions.models import Execution
from apps.wisunits import namespaces
from apps.wisunits import selectors as units
from apps.wisunits.models import Version

_LARGE = ("inputs", "args", "stdin", "outputs", "logs", "requests", "clock")


def executions(reader: Caller) -> QuerySet[Execution]:
    """Those of the units that they may read. An agent sees its own."""
    rows = Execution.objects.select_related("unit", "version")
    rows = rows.defer("version__document", "version__files", "version__findings")
    if reader.is_agent:
        rows = rows.filter(actor_type="agent", actor=reader.name)
    if hidden := namespaces.hidden_from(reader):
        rows = rows.exclude(unit__namespace__in=hidden)
    return rows


def listed(reader: Caller, **equal: object) -> QuerySet[Execution]:
    return executions(reader).filter(**equal).defer(*_LARGE, "sealed_given", "sealed_result")


def execution(reader: Caller, execution_id: UUID) -> Execution:
    return db.find(executions(reader), pk=execution_id)


def version(reader: Caller, ref: str, which: str | None = None) -> Version:
    try:
        return units.version(reader, units.unit(reader, ref), which)
    except NotFound as error:
        raise NotFound(error.message, code=errors.NOT_FOUND) from None
