from typing import Any
from uuid import UUID

from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, WaitQuery, page_of, present_page
from apps.runs import replies, selectors
from apps.runs.api import inputs
from apps.runs.models import UNCLAIMED, ActionStatus
from apps.runs.serializers import ActionOutput, ActionReply
from apps.runs.services import gate, repeats, results


class ActionsView(View):
    @route("actions.list", who=(Role.VIEWER, AGENT), query=PageQuery, returns=page_of(ActionOutput))
    def get(self, caller: Caller, run_id: UUID, **page: int) -> Any:
        """A run's actions, oldest first, with secrets masked."""
        actions = selectors.actions(caller, run=selectors.run(caller, run_id))
        return present_page(ActionOutput, actions, **page)

    @route(
        "actions.propose", who=AGENT, query=WaitQuery, body=inputs.ActionInput, returns=ActionReply
    )
    def post(self, caller: Caller, wait: float, **call: Any) -> Any:
        """Propose a call, wait for the answer and claim it. Repeat the request to keep waiting."""
        told = call.pop("results", ())
        action, execute = results.report_and_propose(actor=caller, results=told, **call)
        reply = replies.whole_action(action) | {"execute": execute}
        if action.run.agent_id != caller.name:
            return reply | replies.news_for(caller, action.run)
        waits = action.status in UNCLAIMED
        if action.status == ActionStatus.UNKNOWN and (asked := repeats.request_about(action)):
            reply, waits = reply | replies.request(asked) | {"awaits_outcome": True}, True
        topic = f"action/{action.pk}"
        return replies.waiting(action.run, reply, seconds=wait if waits else 0, topic=topic)


class ActionView(View):
    @route("actions.get", who=(Role.VIEWER, AGENT), returns=ActionReply)
    def get(self, caller: Caller, action_id: UUID) -> Any:
        """One action. Reading never claims it."""
        return replies.action_for(caller, selectors.action(caller, action_id))


class ResultView(View):
    @route("actions.result", who=AGENT, body=inputs.ResultInput, returns=ActionReply)
    def post(self, caller: Caller, **result: Any) -> Any:
        """Report what the tool did."""
        return replies.action_for(caller, results.report(actor=caller, **result))


class WithdrawView(View):
    @route("actions.withdraw", who=AGENT, body=inputs.WithdrawInput, returns=ActionReply)
    def post(self, caller: Caller, **which: Any) -> Any:
        """Take back a call that has not started."""
        return replies.action_for(caller, gate.withdraw(actor=caller, **which))


class ResolveView(View):
    @route("actions.resolve", who=Role.OPERATOR, body=inputs.ResolveInput, returns=ActionOutput)
    def post(self, caller: Caller, **finding: Any) -> Any:
        """Say whether an `unknown` action happened."""
        return replies.action_for(caller, results.resolve(actor=caller, **finding))
