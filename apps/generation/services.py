"""Asking for a generation, and recording what becomes of it."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import erasing
from apps.audit import services as audit
from apps.core import db, payloads
from apps.core.access import AGENT, SYSTEM, Caller, Role
from apps.core.errors import Conflict, Invalid, TooLarge, TooMany
from apps.generation import errors
from apps.generation.models import Generation, Kind, Status
from apps.inference import chat
from apps.runs import selectors as runs
from apps.runs.models import RunStatus
from apps.safety import storage
from apps.wisunits import namespaces

_OPEN_PER_REQUESTER = 10
_GIVEN_CHARACTERS = 100_000


def start(
    *,
    actor: Caller,
    prompt: str = "",
    run_id: UUID | None = None,
    kind: str = Kind.SKILL,
    namespace: str | None = None,
    domain: str = "",
    title: str = "",
    context: dict[str, Any] | None = None,
    examples: Sequence[dict[str, Any]] = (),
) -> Generation:
    """With no model set, it has failed by the time it is returned."""
    actor.require(Role.OPERATOR, AGENT)
    if not prompt and not run_id:
        raise Invalid(f"prompt: {_('Say what the unit should do, or name a run.')}")
    if len(payloads.dumps([context, examples])) > _GIVEN_CHARACTERS:
        message = _("Context and examples may have %(limit)d characters together.")
        raise TooLarge(message % {"limit": _GIVEN_CHARACTERS}, details={"limit": _GIVEN_CHARACTERS})
    run = runs.run(actor, run_id) if run_id else None
    erasing.require_whole(run.erased_at if run else None)
    if run and run.status != RunStatus.SUCCEEDED:
        raise Conflict(_("Only a run that succeeded can become a unit."), code="run_not_succeeded")
    given = storage.hide([prompt, title, context or {}, [dict(each) for each in examples]])
    generation = Generation(
        requester=actor.name,
        requester_type=actor.type,
        kind=kind,
        run=run,
        namespace=namespaces.for_new_unit(actor, namespace),
        domain=domain,
        prompt=given[0],
        title=payloads.shorten(given[1], 300),
        context=given[2],
        examples=given[3],
    )
    with db.atomic():
        own = Generation.objects.filter(requester=actor.name, requester_type=actor.type)
        if own.filter(finished_at=None).count() >= _OPEN_PER_REQUESTER:
            message = _("%(limit)d of your generations are under way already. Try again later.")
            limit = {"limit": _OPEN_PER_REQUESTER}
            raise TooMany(message % limit, details=limit)
        generation.save(force_insert=True)
        record(generation, "requested", actor, kind=kind, from_run=str(run_id) if run else None)
        if not chat.is_set():
            end(generation, error=chat.advice(), code=errors.NO_MODEL)
    return generation


def end(generation: Generation, *, error: str = "", code: str = "") -> None:
    """In a transaction that has locked it."""
    db.change(
        generation,
        status=Status.FAILED if error else Status.SUCCEEDED,
        error=storage.hide(error),
        error_code=code,
        held_until=None,
        finished_at=timezone.now(),
    )
    record(generation, generation.status, SYSTEM, **({"error_code": code} if error else {}))


def record(generation: Generation, what: str, actor: Caller, /, **data: Any) -> None:
    agent_id = generation.requester if generation.requester_type == "agent" else ""
    subject = ("generation", generation.pk)
    audit.record(f"generation.{what}", actor=actor, subject=subject, agent_id=agent_id, data=data)
