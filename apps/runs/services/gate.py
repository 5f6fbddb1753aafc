"""Proposing, claiming and withdrawing actions. Every write happens under the run's lock."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self
from uuid import UUID, uuid4

from django.utils import timezone, translation

from apps.agents import selectors as agents
from apps.approvals import decisions, eligibility
from apps.approvals import selectors as approval_selectors
from apps.approvals import services as approvals
from apps.approvals.handlers import Terms
from apps.approvals.models import Audience, Status
from apps.core import crypto, db, payloads, rows, sweeps
from apps.core.access import AGENT, SYSTEM, Caller
from apps.core.errors import Conflict, Invalid
from apps.policy import matching
from apps.policy.verdict import Outcome, Verdict
from apps.runs import selectors
from apps.runs.models import UNCLAIMED, Action, ActionStatus, Halt, Run, RunStatus
from apps.runs.services import judging, repeats, stream
from apps.safety import storage
from apps.trust import selectors as trust

KIND = "action"
# Larger arguments and results are scanned before the transaction, which costs more queries.
SCANNED_UNDER_LOCK = 4096
_HOOK_ONLY = "This agent is connected by a hook, which can hold its calls but cannot make any."


@dataclass
class Proposal:
    """A request for a call, on its way to an answer."""

    actor: Caller
    run_id: UUID
    key: str
    claim: str
    tool: str
    arguments: dict[str, Any]
    lease: str
    declared: dict[str, Any]
    _drafted: tuple[Action, judging.Examination] | None = None

    @classmethod
    def of(
        cls,
        *,
        actor: Caller,
        run_id: UUID,
        key: str,
        claim: str,
        tool: str,
        arguments: dict[str, Any],
        lease: str = "",
        **declared: Any,
    ) -> Self:
        actor.require(AGENT)
        proposal = cls(actor, run_id, key, claim, tool, arguments, lease, declared)
        # Scanning takes a while, and on SQLite a transaction holds up every writer.
        if db.has_one_writer() or len(payloads.dumps(arguments)) > SCANNED_UNDER_LOCK:
            seen = selectors.run_to_ask_in(actor, run_id)
            if selectors.action_by_key(seen, key) is None:
                proposal._drafted = proposal._draft(seen, key)
        return proposal

    def lock(self, *also: rows.Question) -> Run:
        """Take the run's lock, and read in one query what judging a call needs."""
        run = selectors.run_to_ask_in(self.actor, self.run_id, lock=True)
        asked = [
            selectors.asking_by_key(run, self.key),
            trust.asking_for_standing(self.actor.name, run.owner_id, run.task_type),
        ]
        if self._drafted is None:
            asked += [matching.ASKING_FOR_STAMP, *agents.asking_about(self.actor.name, self.tool)]
        rows.read_ahead(*asked, *also)
        return run

    def answer(self, run: Run) -> tuple[Action, bool]:
        """True means that this claim is the one to execute the action."""
        actor, key, examined = self.actor, self.key, None
        if (action := selectors.action_by_key(run, key)) is None:
            action, examined = self._drafted or self._draft(run, key)
            action.run = run
        digest = action.request_digest if examined else crypto.digest([self.tool, self.arguments])
        stream.note_contact(run, actor)
        if run.task_id and not _is_within_lease(action, actor, self.lease):
            is_over = action.status not in (*UNCLAIMED, ActionStatus.EXECUTING)
            if not (is_over and (action.agent_id, action.request_digest) == (actor.name, digest)):
                # Under a key of its own, since the attempt that has the lease may need this one.
                action, _examined = self._draft(run, f"{key[:160]}~{uuid4().hex}")
                admit(action, judging.without_lease(action), actor)
            return action, False
        if examined and run.attempt > 1 and (done := repeats.earlier(action)):
            action, examined = done, None
        if examined:
            if examined.flagged != bool(run.flagged):
                examined = judging.examine(action, self.arguments)
            action.attempt = run.attempt
            admit(action, judging.judge(action, examined), actor, claim=self.claim)
        elif action.request_digest != digest or not _is_same_folder(action, self.declared):
            message = "This key already names a call with another tool, arguments or folder."
            raise Conflict(message, code="key_conflict", details={"action_id": str(action.pk)})
        else:
            _ask_again(action, key, self.claim, actor)
        return action, action.status == ActionStatus.EXECUTING and action.claim == self.claim

    def _draft(self, run: Run, key: str) -> tuple[Action, judging.Examination]:
        # Before the arguments are masked, since it puts the packs' detectors in force.
        book = matching.current()
        action = draft(run, key=key, tool=self.tool, arguments=self.arguments, **self.declared)
        action.agent_id = self.actor.name
        return action, judging.examine(action, self.arguments, book)


def propose(**call: Any) -> tuple[Action, bool]:
    """Ask for a call, or ask again. It takes what `Proposal.of` takes."""
    proposal = Proposal.of(**call)
    with db.atomic():
        return proposal.answer(proposal.lock())


@db.atomic()
def withdraw(*, actor: Caller, action_id: UUID, claim: str = "") -> Action:
    """With its claim, an agent may also give back an action that it never started."""
    actor.require(AGENT)
    action = selectors.locked_action(actor, action_id)
    holds_it = action.status in (ActionStatus.EXECUTING, ActionStatus.UNKNOWN)
    if action.status in UNCLAIMED or (holds_it and claim == action.claim):
        if action.status == ActionStatus.UNKNOWN:
            approvals.close_open(repeats.OUTCOME, action.pk, Status.CANCELLED, actor=actor)
            repeats.set_aside(action)
        end_unrun(action, ActionStatus.CANCELLED, actor, "The agent withdrew it.")
    elif action.started_at and action.status != ActionStatus.CANCELLED:
        raise Conflict("This action has already started.", code="action_started")
    return action


def draft(
    run: Run,
    *,
    key: str,
    tool: str,
    arguments: dict[str, Any],
    resolved_paths: dict[str, str] | None = None,
    **declared: Any,
) -> Action:
    action = rows.new(Action, run=run, agent_id=run.agent_id, key=key, tool=tool, **declared)
    action.request_digest = crypto.digest([tool, arguments])
    known = run.secrets()
    known |= action.keep_arguments(arguments, known)
    action.rationale, action.cwd = storage.hide([action.rationale, action.cwd], known)
    if resolved_paths:
        action.sealed_paths = storage.seal(resolved_paths, context=action.context)
    return action


def admit(action: Action, verdict: Verdict, actor: Caller, *, claim: str = "") -> None:
    """Store a new action. With a claim, one that may run alone is claimed at once."""
    if action.run.is_hooked and action.called_by:
        raise Invalid(f"{_HOOK_ONLY} Hand the run back with a note instead.", code="call_refused")
    if action.run.is_hooked and action.is_undo:
        action.status, action.finished_at = ActionStatus.DENIED, timezone.now()
        action.comment = _HOOK_ONLY
        rows.add(action)
        stream.record_action("action.proposed", action, actor, **stream.terms_of(action))
        return
    if verdict.outcome not in (Outcome.RUN, Outcome.DENY) and not action.is_undo:
        # Held actions have no approval yet, but may all want one when their run resumes.
        held = Action.objects.filter(
            agent_id=action.agent_id, status=ActionStatus.PENDING, approval=None
        )
        approvals.check_room(action.agent_id, also_waiting=held.count())
    _follow(action, verdict, actor)
    if claim and verdict.outcome == Outcome.RUN:
        _start(action, claim)
    rows.add(action)
    if secrets := action.secrets():
        db.change(action.run, sealed_secrets=action.run.secrets_with(secrets))
    stream.record_action("action.proposed", action, actor, **stream.terms_of(action))


def answer_as(person: Caller, action: Action) -> None:
    """Asking for a call is this person's answer to it. If it needs others, it waits for them."""
    if action.approval and eligibility.may_decide(person, action.approval):
        # The decision reads the run afresh, and adds events to it.
        decisions.decide(
            actor=person, approval_id=action.approval.pk, decision="approve", revision=1
        )
        action.run.refresh_from_db()


def judge_held(run: Run) -> None:
    """Judge the calls that arrived while the run was paused, taken over or without a plan."""
    for action in run.actions.filter(status=ActionStatus.PENDING, approval=None):
        _judge_again(action)


def allow(action: Action) -> None:
    action.status = ActionStatus.APPROVED
    seconds = agents.setting_for(action.agent_id, "claim_seconds")
    action.claim_by = timezone.now() + timedelta(seconds=seconds)


def end_unrun(action: Action, status: ActionStatus, actor: Caller, comment: str) -> None:
    """End an action that has not run, and cancel its request if that is still open."""
    if action.approval_id:
        for approval in db.locked(approval_selectors.pending(pk=action.approval_id)):
            approvals.close(approval, Status.CANCELLED, actor=actor, comment=comment)
    db.change(
        action, status=status, decided_by=actor.name, comment=comment, finished_at=timezone.now()
    )
    stream.record_action(f"action.{status}", action, actor, comment=comment)


def terms_for(action: Action) -> Terms:
    verdict = action.verdict
    audience = Audience.APPROVER if verdict["outcome"] == Outcome.APPROVE else Audience.OPERATOR
    alike = [action.agent_id, action.tool, action.fingerprint, action.call_class, audience]
    alike += [
        action.risk["dimensions"],
        action.risk["triggers"],
        verdict["code"],
        verdict["stages"],
    ]
    excludes_owner = any(stage["exclude_owner"] for stage in verdict["stages"])
    return Terms(
        action.tool,
        audience,
        summary=action.summary,
        likeness=crypto.digest(alike),
        stages=verdict["stages"],
        owner=action.run.owner.username if excludes_owner else "",
        escalation_group=verdict["escalation_group"],
    )


def expire_unclaimed() -> None:
    @db.atomic()
    def expire(action_id: UUID) -> None:
        _expire_if_due(selectors.locked_action(SYSTEM, action_id))

    due = Action.objects.filter(status=ActionStatus.APPROVED, claim_by__lte=timezone.now())
    sweeps.each(due, expire)


def _follow(action: Action, verdict: Verdict, actor: Caller) -> None:
    if verdict.outcome == Outcome.RUN:
        allow(action)
    elif verdict.outcome == Outcome.DENY:
        action.status, action.finished_at = ActionStatus.DENIED, timezone.now()
        with translation.override("en"):
            action.comment = action.basis
        if verdict.code == "run_stopped" and action.run.reason:
            action.comment += f" {action.run.changed_by}: {action.run.reason}"
    else:
        action.status = ActionStatus.PENDING
    if verdict.outcome in (Outcome.CONFIRM, Outcome.APPROVE):
        action.approval = approvals.open_request(
            KIND,
            terms_for(action),
            actor=actor,
            subject_id=action.pk,
            agent_id=action.agent_id,
            run_id=action.run_id,
            priority=action.priority,
            timeout_seconds=action.timeout_seconds,
        )


def _is_within_lease(action: Action, actor: Caller, lease: str) -> bool:
    run = action.run
    if action.is_undo and not run.is_open:
        return action.agent_id == actor.name
    if not lease and run.is_open:
        raise Invalid("lease: This run is a task's, so a call needs the lease from its claim.")
    return run.is_leased_to(actor.name, lease)


def _ask_again(action: Action, key: str, claim: str, actor: Caller) -> None:
    if action.run.attempt > 1:
        repeats.adopt(action, key, actor)
        if action.status == ActionStatus.UNKNOWN and action.run.is_open:
            repeats.ask_what_happened(action, actor)
    if action.status == ActionStatus.APPROVED:
        _claim(action, claim, actor)


def _claim(action: Action, claim: str, actor: Caller) -> None:
    if _expire_if_due(action) or not _is_its_turn(action):
        return
    if denied := judging.denial(action):
        _follow(action, denied, SYSTEM)
        action.save()
        stream.record_action("action.denied", action, SYSTEM, **stream.terms_of(action))
        return
    tool = agents.tool(action.agent_id, action.tool)
    if (tool.fingerprint if tool else "") != action.fingerprint:
        # Consent was given to the earlier definition. An unchanged one has the same schema.
        _judge_again(action, doubt="tool_changed")
        return
    _start(action, claim)
    rows.update(action, "status", "claim", "started_at")
    stream.record_action("action.claimed", action, actor)


def _is_same_folder(action: Action, declared: dict[str, Any]) -> bool:
    """The hub itself drafts calls by hand and undos, and those name no folder."""
    if action.erased_at:
        return True
    if action.called_by or action.is_undo or (cwd := declared.get("cwd", "")) == action.cwd:
        return True
    if action.run.attempt > 1 and action.started_at and action.status != ActionStatus.EXECUTING:
        # It only replays, and another worker may stand in another folder.
        return True
    return bool(storage.hide(cwd, action.run.secrets()) == action.cwd)


def _is_its_turn(action: Action) -> bool:
    awaits_plan = action.run.is_open and action.run.plan_obstacle and action.is_write
    if action.is_undo:
        if awaits_plan or action.run.status in (RunStatus.PAUSED, RunStatus.TAKEN_OVER):
            return False
        undos = action.run.actions.exclude(undoes=None)
        ahead = undos.filter(created_at__lt=action.created_at, status__in=UNCLAIMED)
        halts = Halt.on(action.agent_id)
        if action.decided_by:
            # Rolling back is part of dealing with an incident, so a yes given since then counts.
            halts = halts.filter(created_at__gt=action.created_at)
        return not ahead.exists() and not halts.exists()
    by_hand = bool(action.called_by) and action.run.status == RunStatus.TAKEN_OVER
    return by_hand or (action.run.status == RunStatus.RUNNING and not awaits_plan)


def _start(action: Action, claim: str) -> None:
    action.status, action.claim, action.started_at = ActionStatus.EXECUTING, claim, timezone.now()


def _judge_again(action: Action, *, doubt: str = "") -> None:
    action.decided_by = action.comment = ""
    examined = judging.examine(action, action.whole_arguments())
    _follow(action, judging.judge(action, examined, doubt=doubt), SYSTEM)
    action.save()
    stream.record_action("action.judged", action, SYSTEM, **stream.terms_of(action))


def _expire_if_due(action: Action) -> bool:
    deadline = action.claim_by if action.status == ActionStatus.APPROVED else None
    if due := deadline is not None and deadline <= timezone.now():
        end_unrun(action, ActionStatus.EXPIRED, SYSTEM, "It was approved, but not claimed in time.")
    return due
