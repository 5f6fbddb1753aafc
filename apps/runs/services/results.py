"""What became of an action that was handed out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from apps import safety
from apps.approvals import services as approvals
from apps.approvals.models import Approval, Status
from apps.core import db, payloads, sweeps
from apps.core.access import AGENT, SYSTEM, Caller, Role
from apps.core.errors import Conflict
from apps.runs import checks, hooks, outputs, selectors
from apps.runs.models import Action, ActionStatus
from apps.runs.services import after_call, gate, repeats, stream
from apps.runs.services.action_approvals import AboutAction
from apps.safety import storage

Prepared = tuple[dict[str, Any], dict[safety.Category, str]]


@dataclass(frozen=True)
class Report:
    action_id: UUID
    claim: str
    ok: bool
    output: Any = None
    error: str = ""
    cost: Decimal | None = None
    undo: dict[str, Any] | None = None
    coverage: float | None = None
    vulnerability: str = ""

    @property
    def is_large(self) -> bool:
        return len(payloads.dumps([self.output, self.error, self.undo])) > gate.SCANNED_UNDER_LOCK


def report(*, actor: Caller, **told: Any) -> Action:
    """It takes the fields of a `Report`."""
    actor.require(AGENT)
    given = Report(**told)
    prepared = _prepare(selectors.action(actor, given.action_id), given) if given.is_large else None
    with db.atomic():
        action = selectors.locked_action(actor, given.action_id)
        _record(action, given, actor, prepared)
    return action


def report_and_propose(*, results: Sequence[dict[str, Any]], **call: Any) -> tuple[Action, bool]:
    """Store results of the run's earlier calls and then judge this one, in one commit if it can."""
    actor, reports = call["actor"], [Report(**told) for told in results]
    actor.require(AGENT)
    prepared = {
        given.action_id: _prepare(selectors.action(actor, given.action_id), given)
        for given in reversed(reports)
        if given.is_large
    }
    proposal = gate.Proposal.of(**call)
    with db.atomic():
        # A query has room for the columns of only so many rows.
        run = proposal.lock(*(selectors.asking_by_id(each.action_id) for each in reports[:3]))
        led_to_more = False
        for given in reports:
            action, seq = selectors.action_in(run, given.action_id), run.last_seq
            if actor.name not in (action.agent_id, run.agent_id):
                raise db.no_such(Action)
            _record(action, given, actor, prepared.get(given.action_id) if given.is_large else None)
            led_to_more |= run.last_seq > seq + 1
        # A check that trips takes locks that come after those that a call may need.
        if not led_to_more:
            return proposal.answer(run)
    return gate.propose(**call)


def _record(action: Action, given: Report, actor: Caller, prepared: Prepared | None = None) -> None:
    """The first result stands. One that comes after the run has ended is still the truth."""
    ok, cost = given.ok, given.cost
    if action.claim != given.claim:
        raise Conflict("This claim was not told to execute the action.", code="wrong_claim")
    stream.note_contact(action.run, actor)
    if action.status not in (ActionStatus.EXECUTING, ActionStatus.UNKNOWN):
        return
    if action.status == ActionStatus.UNKNOWN:
        approvals.close_open(repeats.OUTCOME, action.pk, Status.CANCELLED, actor=actor)
    if ok and action.undoes and action.run.task_id:
        repeats.set_aside(action.undoes)
    fields, findings = prepared or _prepare(action, given)
    status = ActionStatus.SUCCEEDED if ok else ActionStatus.FAILED
    db.change(action, status=status, cost=cost, finished_at=timezone.now(), **fields)
    _charge(action)
    facts = {"error": action.error[:1000], "cost": None if cost is None else str(cost)}
    stream.record_action(f"action.{status}", action, actor, **facts)
    result = checks.Result(
        tool=action.tool,
        ok=ok,
        error="" if ok else action.error or action.preview,
        runs_command=bool(action.risk.get("commands")),
        ran_alone=action.approval_id is None and not action.called_by,
        holds_credential=safety.Category.credential in findings,
        cost=cost,
        estimate=action.estimated_cost,
        coverage=given.coverage,
        vulnerability=storage.hide(given.vulnerability, action.run.secrets() | action.secrets()),
    )
    after_call.inspect(action, result, findings.get(safety.Category.injection, ""))


def give_up_on_undos() -> None:
    """An undo runs after its run has ended, so no ending will ever mark it unknown."""

    @db.atomic()
    def give_up(action_id: UUID) -> None:
        action = selectors.locked_action(SYSTEM, action_id)
        if action.status == ActionStatus.EXECUTING:
            db.change(action, status=ActionStatus.UNKNOWN)
            stream.record_action("action.unknown", action, SYSTEM)

    long_ago = timezone.now() - timedelta(seconds=settings.WISHUB_CLAIM_SECONDS)
    silent = Action.objects.filter(status=ActionStatus.EXECUTING, started_at__lt=long_ago)
    sweeps.each(silent.exclude(undoes=None), give_up)


def _charge(action: Action) -> None:
    succeeded = action.status == ActionStatus.SUCCEEDED
    if cost := action.estimated_cost if action.cost is None and succeeded else action.cost:
        for hook in hooks.spent:
            hook(action.run, action.agent_id, cost)


def _prepare(action: Action, given: Report) -> Prepared:
    """The action's fields for this result, and a passage for each category found in it."""
    output, error, undo = given.output, given.error, given.undo
    known = action.run.secrets() | action.secrets()
    whole = [outputs.fitted(output), outputs.fitted(error), undo]
    kept = storage.protect(whole, context=action.context, known=known)
    shown = [outputs.clip(kept.shown[0]), outputs.clip(kept.shown[1]), kept.shown[2]]
    truncated = shown != kept.shown or whole[:2] != [output, error]
    sealed = kept.sealed
    if sealed and truncated:
        sealed = storage.seal(
            [outputs.clip(output), outputs.clip(error), undo], context=action.context
        )
    fields = dict(zip(("output", "error", "undo"), shown, strict=True)) | {
        "preview": payloads.gist(shown[1] or shown[0]),
        "sealed_result": sealed,
        "output_truncated": truncated,
    }
    # All of it is scanned: the agent's model reads more than the hub keeps.
    findings = reversed(safety.scan([output, error]))
    return fields, {f.category: storage.hide(f.excerpt or f.label, known) for f in findings}


@db.atomic()
def resolve(*, actor: Caller, action_id: UUID, happened: bool) -> Action:
    """A person says what became of an action whose agent never reported."""
    actor.require(Role.OPERATOR)
    action = selectors.locked_action(actor, action_id)
    if action.status != ActionStatus.UNKNOWN:
        raise Conflict(_("The outcome of this action is already known."), code="not_unknown")
    answer = Status.APPROVED if happened else Status.REJECTED
    approvals.close_open(repeats.OUTCOME, action.pk, answer, actor=actor)
    _settle(action, actor, happened)
    return action


def _settle(action: Action, actor: Caller, happened: bool) -> None:
    db.change(
        action,
        status=ActionStatus.SUCCEEDED if happened else ActionStatus.FAILED,
        error="" if happened else f"{actor.name} found that it did not happen.",
        finished_at=timezone.now(),
    )
    # Left unknown, it held its estimate against the day on which it started.
    if action.started_at and action.started_at.date() == timezone.now().date():
        _charge(action)
    if not happened:
        repeats.set_aside(action)
    elif action.undoes:
        repeats.set_aside(action.undoes)
    stream.record_action("action.resolved", action, actor, happened=happened)


class OutcomeApproval(AboutAction):
    """Approving says that the call happened, and rejecting that it did not."""

    needs_reason = False

    def settle(self, subject: Action, approval: Approval, actor: Caller) -> None:
        if approval.status != Status.EXPIRED:
            _settle(subject, actor, approval.status == Status.APPROVED)
        else:
            # This wakes its agent, whose next request asks again.
            stream.record_action("action.unknown", subject, actor)
