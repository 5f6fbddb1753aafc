"""What a person's answer does to an action."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from apps import safety
from apps.approvals.handlers import Handler, Terms
from apps.approvals.models import Approval, Status
from apps.approvals.stages import merge
from apps.core import crypto, db, payloads, rows
from apps.core.access import SYSTEM, Caller
from apps.core.errors import Invalid
from apps.core.serializers import present
from apps.policy import grants
from apps.policy.verdict import Outcome
from apps.runs import hooks, selectors
from apps.runs.models import Action, ActionStatus
from apps.runs.serializers import ActionOutput
from apps.runs.services import gate, judging, messages, stream


class AboutAction(Handler[Action]):
    def lock(self, approval: Approval) -> Action:
        return selectors.locked_action(SYSTEM, UUID(approval.subject_id))

    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        actions = selectors.actions_by_id(UUID(approval.subject_id) for approval in approvals)
        return {a.pk: present(ActionOutput, actions[UUID(a.subject_id)]) for a in approvals}


class ActionApproval(AboutAction):
    def secrets(self, subject: Action) -> dict[str, str]:
        return subject.run.secrets() | subject.secrets()

    def edit(
        self, subject: Action, approval: Approval, arguments: dict[str, Any], actor: Caller
    ) -> Terms | None:
        action, secrets = subject, subject.secrets()
        try:
            whole = safety.unmask(arguments, secrets, original=action.whole_arguments())
        except safety.BrokenMask as error:
            raise Invalid(str(error), code="broken_mask") from None
        if not payloads.is_storable(whole) or not isinstance(whole, dict):
            raise Invalid(_("The arguments must be a JSON object without NUL characters."))
        if payloads.canonical(whole) == payloads.canonical(action.whole_arguments()):
            return None
        if not action.edited:
            action.original_arguments = action.arguments
        action.keep_arguments(whole, known=action.run.secrets() | secrets)
        _contest(action)
        asked, fingerprint = action.verdict, action.fingerprint
        verdict = judging.judge(action, judging.examine(action, whole), ignore_hold=True)
        if verdict.outcome == Outcome.DENY:
            raise Invalid(action.basis, code="edit_refused")
        # If the tool has changed meanwhile, the claim must still notice.
        action.fingerprint = fingerprint
        # An edit can raise who must answer, and never lowers it.
        stages = merge(asked["stages"], verdict.stages)
        is_stricter = (asked["outcome"], asked["stages"]) != (Outcome.APPROVE, stages)
        if verdict.outcome == Outcome.APPROVE and is_stricter:
            action.verdict |= {"stages": stages}
        else:
            action.verdict = asked
        if action.called_by:
            # The agent never saw the first arguments: it will ask for these.
            action.request_digest = crypto.digest([action.tool, whole])
        action.save()
        stream.record_action("action.edited", action, actor, **stream.terms_of(action))
        return gate.terms_for(action)

    def grant(
        self, subject: Action, approval: Approval, actor: Caller, hours: float | None
    ) -> None:
        action = subject
        grants.give(
            actor=actor,
            risk=judging.risk_of(action),
            cost=action.estimated_cost,
            run_id=action.run_id,
            hours=hours,
            agent_id=action.agent_id,
            approval_id=approval.pk,
            tool=action.tool,
            fingerprint=action.fingerprint,
            call_class=action.call_class,
        )
        if not action.run.is_open:
            grants.end_with_run(action.run_id)

    def settle(self, subject: Action, approval: Approval, actor: Caller) -> None:
        action, comment = subject, approval.comment
        if approval.status == Status.EXPIRED:
            comment = "Nobody answered before the deadline. Ask again with a new key."
            gate.end_unrun(action, ActionStatus.EXPIRED, actor, comment)
        elif approval.status == Status.REJECTED:
            _contest(action)
            gate.end_unrun(action, ActionStatus.REJECTED, actor, comment)
        else:
            gate.allow(action)
            action.decided_by, action.comment = actor.name, comment
            rows.update(action, "status", "claim_by", "decided_by", "comment")
            stream.record_action("action.approved", action, actor, comment=comment)
            if action.called_by:
                messages.send_call(action, actor)
        if action.contested and approval.status != Status.EXPIRED:
            for hook in hooks.corrected:
                hook(action, actor)


def _contest(action: Action) -> None:
    db.change(action, contested=action.verdict["outcome"])
    db.change(action.run, has_contested=True)
