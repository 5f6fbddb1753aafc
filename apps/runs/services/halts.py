"""The stop switch: it ends every run of an agent or of the hub, and refuses new ones."""

from uuid import UUID

from django.db.models import QuerySet

from apps.agents import selectors as agents
from apps.agents.models import Agent
from apps.audit import services as audit
from apps.core import db, sweeps
from apps.core.access import SYSTEM, Caller, Role
from apps.runs import selectors
from apps.runs.models import AT_WORK, Halt, Run, RunStatus
from apps.runs.services import lifecycle, stream
from apps.safety import storage


def throw(*, actor: Caller, agent_id: str = "", reason: str = "") -> Halt:
    """With no agent, it is the whole hub's switch."""
    actor.require(Role.OPERATOR)
    with db.atomic():
        # A run that is starting holds its agent's lock: it is either seen below or sees the switch.
        if agent_id:
            agents.locked_agent(actor, agent_id)
        else:
            list(db.locked(Agent.objects.order_by("pk")).values_list("pk"))
        facts = {"thrown_by": actor.name, "reason": storage.hide(reason)}
        halt, is_new = Halt.objects.get_or_create(agent_id=agent_id, defaults=facts)
        if is_new:
            _record("halt.thrown", halt, actor)
    while _stop_some(halt):
        pass
    return halt


@db.atomic()
def release(*, actor: Caller, agent_id: str = "") -> None:
    actor.require(Role.OPERATOR)
    if halt := db.locked(Halt.objects.filter(agent_id=agent_id)).first():
        blocked = _runs(halt).filter(blocks_conversation=True, halted=True).order_by("pk")
        for run in db.locked(blocked):
            stream.record("run.stop_lifted", run, actor, blocks_conversation=False)
        _record("halt.released", halt, actor)
        halt.delete()


def finish_stopping() -> None:
    """In case a server died between throwing a switch and stopping its last run."""
    for halt in Halt.objects.all():
        _stop_some(halt)


def _stop_some(halt: Halt) -> bool:
    """Stop a batch, each run in a transaction of its own, and say whether any was stopped."""
    stopped, at_work = [], _runs(halt).filter(AT_WORK)

    @db.atomic()
    def stop(run_id: UUID) -> None:
        run = selectors.locked_run(SYSTEM, run_id)
        if at_work.filter(pk=run_id).exists() and Halt.objects.filter(pk=halt.pk).exists():
            person = Caller("person", halt.thrown_by)
            # Stopping the whole hub says nothing about any one agent's work.
            counts = bool(halt.agent_id)
            lifecycle.end(run, RunStatus.STOPPED, person, halt.reason, counts=counts, halted=True)
            stopped.append(run_id)

    sweeps.each(at_work, stop)
    return bool(stopped)


def _runs(halt: Halt) -> QuerySet[Run]:
    return Run.objects.filter(agent_id=halt.agent_id) if halt.agent_id else Run.objects.all()


def _record(kind: str, halt: Halt, actor: Caller) -> None:
    subject, data = ("halt", halt.agent_id), {"text": halt.reason}
    audit.record(kind, actor=actor, subject=subject, agent_id=halt.agent_id, data=data)
