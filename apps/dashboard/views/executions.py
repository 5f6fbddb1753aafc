"""Running a unit, and reading and replaying a trace."""

import shlex
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.core import payloads
from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.core.serializers import parse
from apps.dashboard.pages import done, filled, page, paged, render
from apps.executions import declared, running, selectors, services
from apps.executions.serializers import ExecuteInput
from apps.wisunits import selectors as units
from apps.wisunits.models import LIVE, Version


@page()
def executions(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    unit = units.stored(caller, ref)
    version = units.version(caller, unit, request.GET.get("version"))
    scripts = declared.scripts_of(version)
    return render(
        request,
        caller,
        "executions/executions.html",
        section="units",
        unit=unit,
        version=version,
        may_run=caller.has(Role.OPERATOR) and unit.status in LIVE,
        has_code=declared.can_run(version),
        scripts=scripts,
        problem=running.bubblewrap().problem() if scripts else "",
        inputs=_first_inputs(version),
        schema=declared.schema_of(version, "input_schema"),
        egress=declared.egress_of(version),
        hosts=declared.hosts_of(version),
        rows=paged(request, selectors.listed(caller, unit=unit)),
    )


@page(Role.OPERATOR, methods="POST")
def execute(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    given = filled(request.POST, "version", "inputs", "script", "args", "stdin")
    if "inputs" in given:
        given["inputs"] = payloads.loads(given["inputs"])
    try:
        given["args"] = shlex.split(given.get("args", ""))
    except ValueError:
        raise Invalid(_("A quotation mark in the arguments is not closed.")) from None
    call = parse(ExecuteInput, given)
    del call["async"]
    return done(request, reverse("execution", args=[services.start(actor=caller, ref=ref, **call)]))


@page()
def execution(request: HttpRequest, caller: Caller, execution_id: UUID) -> HttpResponseBase:
    found = selectors.execution(caller, execution_id)
    names = {
        "status": _("Status"),
        "outputs": _("Outputs"),
        "error": _("Error"),
        "requests": _("Outside calls"),
    }
    return render(
        request,
        caller,
        "executions/execution.html",
        section="units",
        execution=found,
        unit=found.unit,
        command=shlex.join([found.script, *found.args]),
        differences=[names[name] for name in found.differences or ()],
        replays=selectors.listed(caller, replay_of=found)[:10],
    )


@page(Role.OPERATOR, methods="POST")
def replay(request: HttpRequest, caller: Caller, execution_id: UUID) -> HttpResponseBase:
    started = services.replay(actor=caller, execution_id=execution_id)
    return done(request, reverse("execution", args=[started]))


def _first_inputs(version: Version) -> dict[str, Any]:
    """The first example's, or else the names that the schema asks for."""
    for example in version.document["layer_3"].get("examples", ()):
        if isinstance(example.get("input"), dict):
            return dict(example["input"])
    names = declared.schema_of(version, "input_schema").get("properties")
    return dict.fromkeys(names) if isinstance(names, dict) else {}


urlpatterns = [
    path("units/<ref>/executions", executions, name="executions"),
    path("units/<ref>/execute", execute, name="unit-execute"),
    path("executions/<uuid:execution_id>", execution, name="execution"),
    path("executions/<uuid:execution_id>/replay", replay, name="execution-replay"),
]
