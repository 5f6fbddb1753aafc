"""Recording feedback: what agents report, and what the hub sees for itself.

All of it is counted in tallies, whose rows are locked last. What follows from it is decided later,
by `course.consider`.
"""

from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents.models import Agent
from apps.audit import services as audit
from apps.core import db, limits, payloads, rows
from apps.core.access import AGENT, Caller, Role
from apps.core.errors import NotFound
from apps.evolution import selectors
from apps.evolution.models import Call, Tally
from apps.evolution.sums import Sums
from apps.executions.models import Execution
from apps.runs import selectors as runs
from apps.runs.models import Load, Run, RunStatus
from apps.safety import storage
from apps.wisunits import selectors as units
from apps.wisunits.models import State, Unit, Version

SCORES = {"very_poor": 1, "poor": 2, "satisfactory": 3, "good": 4, "excellent": 5}

_SERVED = (State.PUBLISHED, State.WITHDRAWN)
_COMMENT_LENGTH = 2000
# An agent may load its own candidate, whose calls would settle its rollout early.
LOADS = rows.Lookup(
    Load,
    "run_id = %s AND (SELECT state FROM wisunits_version v WHERE v.id = version_id)"
    " IN ('published', 'withdrawn') ORDER BY version_id",
)
_COUNTS = list(vars(Sums()))
_ADD = f"""
    INSERT INTO evolution_tally (version_id, hour, is_spent, is_new, {", ".join(_COUNTS)})
    VALUES (%s, %s, FALSE, %s, {", ".join(["%s"] * len(_COUNTS))})
    ON CONFLICT (version_id, hour) WHERE NOT is_spent DO UPDATE SET
        is_new = evolution_tally.is_new OR excluded.is_new,
        {", ".join(f"{name} = evolution_tally.{name} + excluded.{name}" for name in _COUNTS)}
    RETURNING id
"""


def report(
    *,
    actor: Caller,
    ref: str,
    agent_id: str,
    success: bool,
    milliseconds: int,
    score: int | None = None,
    comment: str = "",
    version: str | None = None,
    run_id: UUID | None = None,
) -> Call:
    """An agent reports its own calls. An operator may report any agent's."""
    actor.require(Role.OPERATOR, AGENT)
    unit = selectors.unit(actor, ref)
    if actor.is_agent and agent_id != actor.name:
        raise NotFound("An agent reports its own calls only.", code="EVL_002")
    if not actor.is_agent and not Agent.objects.filter(pk=agent_id).exists():
        raise NotFound(_("There is no agent %(id)s.") % {"id": agent_id}, code="EVL_002")
    agent = Caller("agent", agent_id)
    run = runs.bare_run(agent, run_id) if run_id else None
    used = _named(actor, unit, version) if version else _served_to(agent, unit, run)
    # Calls of a candidate would settle its rollout early.
    if used.state not in _SERVED:
        raise NotFound(_("That version has not been published."), code="CRUD_001")
    comment = storage.hide(comment, run.secrets() if run else None)
    with db.atomic():
        said = {"success": success, "milliseconds": milliseconds, "score": score}
        about = {"agent_id": agent_id, "run_id": run_id, "comment": comment}
        call = add(used.pk, Call.Source.REPORTED, **said, **about)
        facts = {"version": used.number} | said
        subject = ("feedback", unit.pk)
        audit.record(
            "feedback.reported", actor=actor, subject=subject, agent_id=agent_id, data=facts
        )
    call.version = used
    return call


def add(version_id: UUID, source: Call.Source, **facts: Any) -> Call:
    """In the caller's transaction. The comment is masked already."""
    call = Call(version_id=version_id, source=source, **facts)
    call.comment = payloads.shorten(call.comment, _COMMENT_LENGTH)
    # Who reports a call considers it too, and must be the one to hear of an evolution it starts.
    is_new = source != Call.Source.REPORTED
    call.tally_id = _tally(version_id, Sums.of(call.success, call.score), is_new=is_new)
    return rows.insert(call)


def note_execution(execution: Execution) -> None:
    # A sandbox that is missing or was cut off says nothing about the code.
    if execution.version.state in _SERVED and execution.milliseconds is not None:
        add(
            execution.version_id,
            Call.Source.EXECUTION,
            agent_id=execution.actor if execution.actor_type == "agent" else "",
            run_id=execution.run_id,
            success=execution.status == Execution.Status.SUCCEEDED,
            milliseconds=min(round(execution.milliseconds), limits.MAX_INTEGER),
            comment=execution.error.partition("\n")[0],
        )


def note_run(run: Run, actor: Caller) -> None:
    """A run is one call of each unit that it loaded, unless its calls were counted one by one."""
    if run.status == RunStatus.STOPPED or not (loads := LOADS.all(run.pk)):
        return
    calls = Call.objects.filter(run_id=run.pk, success__isnull=False)
    counted = set(calls.values_list("version", flat=True))
    for load in loads:
        if load.version_id not in counted:
            about = {"agent_id": run.agent_id, "run_id": run.pk}
            add(
                load.version_id, Call.Source.RUN, success=run.status == RunStatus.SUCCEEDED, **about
            )


def note_review(run: Run, rating: int, comment: str) -> None:
    """A later rating of a run replaces the earlier one."""
    for earlier in Call.objects.filter(run_id=run.pk, source=Call.Source.REVIEW).order_by(
        "version_id"
    ):
        taken = {
            name: F(name) - count for name, count in vars(Sums.of(None, earlier.score)).items()
        }
        Tally.objects.filter(pk=earlier.tally_id).update(**taken)
        earlier.delete()
    for load in LOADS.all(run.pk):
        about = {"agent_id": run.agent_id, "run_id": run.pk, "comment": comment}
        add(load.version_id, Call.Source.REVIEW, score=rating, **about)


def note_rating(version: Version) -> None:
    """Ratings are read from their own table. This only has them looked at."""
    _tally(version.pk, Sums())


def _tally(version_id: UUID, sums: Sums, *, is_new: bool = True) -> int:
    hour = timezone.now().replace(minute=0, second=0, microsecond=0)
    at = connection.ops.adapt_datetimefield_value(hour)
    with connection.cursor() as cursor:
        cursor.execute(_ADD, [version_id.hex, at, is_new, *vars(sums).values()])
        return int(cursor.fetchall()[0][0])


def _named(reader: Caller, unit: Unit, which: str) -> Version:
    """It may have been withdrawn since."""
    withdrawn = unit.versions.filter(number=which, state=State.WITHDRAWN).first()
    return withdrawn or units.version(reader, unit, which)


def _served_to(agent: Caller, unit: Unit, run: Run | None) -> Version:
    """The version that the call must have used."""
    loads = Load.objects.filter(unit=unit).select_related("version")
    if run:
        load = loads.filter(run=run).order_by("id").first()
    elif unit.trial:
        # In a rollout each run has its own draw, so the agent's latest is the best guess.
        since = unit.trial.published_at
        load = loads.filter(run__agent=agent.name, created_at__gte=since).order_by("id").last()
    else:
        load = None
    return load.version if load else units.served(unit, agent.name)
