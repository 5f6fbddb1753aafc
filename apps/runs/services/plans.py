"""A person confirms, changes or cancels a plan. Until then its run only reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from apps.approvals import services as approvals
from apps.approvals.handlers import Terms
from apps.approvals.models import Approval, Audience, Status
from apps.core import crypto, db, payloads
from apps.core.access import AGENT, Caller
from apps.core.errors import Conflict, Invalid
from apps.runs import hooks, selectors
from apps.runs.models import Message, PlanState, Run, RunStatus
from apps.runs.services import control, gate, lifecycle, messages, stream
from apps.safety import storage

KIND = "plan"
MAX_STEPS = 100


@dataclass(frozen=True)
class Plan:
    steps: list[str]
    estimated_cost: float | None = None
    estimated_seconds: float | None = None
    risks: list[str] = field(default_factory=list)


@db.atomic()
def propose(*, actor: Caller, run_id: UUID, key: str, plan: Plan) -> tuple[Run, Approval]:
    """Ask, or ask again. A plan that is already confirmed needs no second yes."""
    actor.require(AGENT)
    run = selectors.locked_run(actor, run_id)
    stream.note_contact(run, actor)
    return run, _ask(run, actor, key, storage.hide(vars(plan), run.secrets()))


def noted(run: Run, note: hooks.Note, actor: Caller) -> None:
    """Where a plan must be confirmed, reporting one asks for that."""
    if note.kind != "plan" or not run.needs_plan or not run.plan:
        return
    data = note.data if isinstance(note.data, dict) else {}
    cost, seconds, risks = (data.get(n) for n in ("estimated_cost", "estimated_seconds", "risks"))
    risks = lifecycle.steps_in("", risks)
    plan = Plan(run.plan, _amount(cost), _amount(seconds), risks)
    _ask(run, actor, f"event-{run.last_seq}", vars(plan))


def _ask(run: Run, actor: Caller, key: str, plan: dict[str, Any]) -> Approval:
    digest = crypto.digest(plan)
    latest = db.locked(Approval.objects.filter(kind=KIND, run_id=run.pk)).first()
    if latest and latest.record["key"] == key and latest.record["digest"] != digest:
        raise Conflict("This key already names another plan.", code="key_conflict")
    if latest and latest.status in (Status.PENDING, Status.APPROVED):
        says_nothing_new = all(not given or given == latest.record[n] for n, given in plan.items())
        if latest.record["digest"] == digest or says_nothing_new:
            if run.plan != latest.record["steps"]:
                db.change(run, plan=latest.record["steps"])
            return latest
    elif latest and latest.record["key"] == key and latest.record["attempt"] == run.attempt:
        return latest
    lifecycle.require_open(run)
    lifecycle.require_attempt(run)
    terms = _terms(run, plan | {"key": key, "digest": digest, "attempt": run.attempt})
    if latest and latest.is_pending:
        approvals.revise(latest, terms, actor=actor)
    else:
        approvals.check_room(run.agent_id)
        about: dict[str, Any] = {"subject_id": run.pk, "agent_id": run.agent_id, "run_id": run.pk}
        latest = approvals.open_request(KIND, terms, actor=actor, **about)
    facts = {"approval_id": str(latest.pk), "steps": plan["steps"]}
    stream.record(
        "plan.proposed", run, actor, facts, plan=plan["steps"], plan_state=PlanState.PENDING
    )
    return latest


def _terms(run: Run, record: dict[str, Any]) -> Terms:
    return Terms(run.title, Audience.OPERATOR, payloads.gist(record["steps"]), record=record)


def _amount(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value <= 10**9 else None


class PlanApproval(control.AboutRun):
    def edit(
        self, subject: Run, approval: Approval, arguments: dict[str, Any], actor: Caller
    ) -> Terms | None:
        steps = arguments.get("steps")
        if arguments.keys() != {"steps"} or not isinstance(steps, list):
            raise Invalid('arguments: A changed plan is {"steps": ["…"]}.')
        if not 0 < len(steps) <= MAX_STEPS or not all(_is_step(step) for step in steps):
            raise Invalid(_("A plan has 1 to 100 steps, each a text of up to 500 characters."))
        if (steps := storage.hide(steps, subject.secrets())) == approval.record["steps"]:
            return None
        return _terms(subject, approval.record | {"steps": steps})

    def settle(self, subject: Run, approval: Approval, actor: Caller) -> None:
        run, steps = subject, approval.record["steps"]
        if approval.status == Status.REJECTED:
            lifecycle.end(run, RunStatus.STOPPED, actor, approval.comment)
            return
        if approval.status == Status.EXPIRED:
            # Silence is no yes, so from here on the run needs a plan whoever first asked for one.
            stream.record("plan.expired", run, actor, plan_state="", needs_plan=True)
        else:
            kind = "plan.changed" if approval.edited else "plan.confirmed"
            facts = {"steps": steps, "text": approval.comment}
            stream.record(kind, run, actor, facts, plan=steps, plan_state=PlanState.CONFIRMED)
            if approval.edited or approval.comment:
                text, data = approvals.whole_comment(approval), {"steps": steps}
                messages.send(run, Message.Kind.PLAN, actor, text=text, data=data)
        gate.judge_held(run)

    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        shown = ("steps", "estimated_cost", "estimated_seconds", "risks")
        return {a.pk: {name: a.record[name] for name in shown} for a in approvals}


def _is_step(step: Any) -> bool:
    return isinstance(step, str) and bool(step.strip()) and len(step) <= 500
