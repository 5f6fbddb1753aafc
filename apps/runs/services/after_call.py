"""The circuit breaker, post-checks, and injection carried from a result to later actions."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.utils import translation

from apps.agents.models import Level
from apps.approvals import selectors as approval_selectors
from apps.approvals import services as approvals
from apps.approvals.handlers import Terms
from apps.approvals.models import Approval, Audience, Status
from apps.core import db
from apps.core.access import SYSTEM, Caller
from apps.runs import checks
from apps.runs.models import Action, Run, RunStatus
from apps.runs.services import control, lifecycle, rollback, stream
from apps.trust import services as trust


def inspect(action: Action, result: checks.Result, passage: str) -> None:
    """`passage` is where the result showed signs of injection. The caller holds the run's lock."""
    run = action.run
    if run.rolled_back and action.undo and result.ok and not action.is_undo:
        # It was still executing at the rollback. Nobody has seen its undo, so the gate judges that.
        rollback.start(run, SYSTEM, "", only=action)
    trips, memory = checks.check(result, run.memory)
    if memory != run.memory:
        db.change(run, memory=memory)
    if passage and run.is_open:
        facts = {"text": passage, "tool": action.tool, "action_id": str(action.pk)}
        stream.record("run.flagged", run, SYSTEM, facts, flagged=passage)
        _ask(
            control.INJECTION, run, f"Signs of prompt injection from {action.tool}", passage, facts
        )
    if trips:
        _trip(action, trips)


def _trip(action: Action, trips: list[checks.Trip]) -> None:
    run, codes = action.run, {trip.code for trip in trips}
    facts: dict[str, Any] = {"action_id": str(action.pk), "trips": [asdict(trip) for trip in trips]}
    with translation.override("en"):
        why = " ".join(checks.sentence(asdict(trip)) for trip in trips)
    stream.record("run.tripped", run, SYSTEM, facts | {"text": why})
    # Before the run can end, so that this does not read as one more consequence of its failure.
    for cause in sorted(codes.intersection(checks.SECURITY))[:1]:
        trust.security_check_tripped(
            run.agent_id, run.owner_id, run.task_type, cause=cause, run_id=run.pk
        )
    if action.level == Level.AUTO and codes.intersection(checks.POST_CHECKS) and run.is_open:
        rollback.start(run, SYSTEM, why)
        facts["rolled_back"] = True
    elif run.status == RunStatus.RUNNING:
        lifecycle.move("run.paused", run, RunStatus.PAUSED, SYSTEM, why)
    # Asked whatever the run's status, or an agent could avoid it by finishing before it reports.
    if earlier := approval_selectors.pending(kind=control.RUN_CHECK, run_id=run.pk).first():
        new = [trip for trip in facts["trips"] if trip not in earlier.record["trips"]]
        facts["trips"], why = (earlier.record["trips"] + new)[:20], earlier.summary
    _ask(control.RUN_CHECK, run, "A check tripped", why, facts)


def _ask(kind: str, run: Run, title: str, summary: str, record: dict[str, Any]) -> None:
    terms = Terms(title, Audience.OPERATOR, summary[:200], record=record)
    if waiting := db.locked(approval_selectors.pending(kind=kind, run_id=run.pk)).first():
        approvals.revise(waiting, terms, actor=SYSTEM)
    else:
        about: dict[str, Any] = {"subject_id": run.pk, "agent_id": run.agent_id, "run_id": run.pk}
        approvals.open_request(kind, terms, actor=SYSTEM, **about)


class _AboutResult(control.AboutRun):
    """Approving lets the run go on, and rejecting stops it. Silence leaves it as it is."""

    def settle(self, subject: Run, approval: Approval, actor: Caller) -> None:
        if subject.is_open and approval.status == Status.REJECTED:
            lifecycle.end(subject, RunStatus.STOPPED, actor, approval.comment)
        elif subject.is_open and approval.status == Status.APPROVED:
            if approval.kind == control.INJECTION:
                control.clear_flag(subject, actor)
            elif subject.status == RunStatus.PAUSED:
                control.resume(subject, actor, approval.comment)


class RunCheck(_AboutResult):
    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        return {
            a.pk: a.record | {"reasons": [checks.sentence(trip) for trip in a.record["trips"]]}
            for a in approvals
        }


class Injection(_AboutResult):
    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        return {approval.pk: approval.record for approval in approvals}
