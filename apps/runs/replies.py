"""Replies by caller: an agent gets its own secrets back, with its run's status and messages."""

from typing import Any

from apps.approvals import services as approvals
from apps.approvals.models import Approval
from apps.core import links
from apps.core.access import Caller
from apps.core.serializers import present
from apps.core.waiting import Answer, Hold
from apps.runs.models import Action, Load, Message, Question, Run
from apps.runs.serializers import ActionOutput, LoadOutput, RunOutput
from apps.runs.services import messages
from apps.wisunits.namespaces import Rights


def news(run: Run) -> dict[str, Any]:
    return _news(run, messages.unacknowledged(run))


def news_for(agent: Caller, run: Run) -> dict[str, Any]:
    """The messages are not for an agent that has lost the run's task to another."""
    return news(run) if run.agent_id == agent.name else _news(run, [])


def run_for(caller: Caller, run: Run) -> dict[str, Any]:
    return present(RunOutput, run) | (news(run) if caller.is_agent else {})


def action_for(caller: Caller, action: Action) -> dict[str, Any]:
    return (
        whole_action(action) | news_for(caller, action.run)
        if caller.is_agent
        else present(ActionOutput, action)
    )


def whole_action(action: Action) -> dict[str, Any]:
    whole = action.whole_result() | {"key": action.key, "arguments": action.whole_arguments()}
    return present(ActionOutput, action) | whole


def request(approval: Approval) -> dict[str, Any]:
    return {"approval_id": str(approval.pk), "approval_url": links.page("request", approval.pk)}


def question(asked: Question) -> dict[str, Any]:
    approval = asked.approval
    return request(approval) | {
        "status": approval.status,
        "answer": approvals.whole_comment(approval) or None,
        "decided_by": approval.decided_by or None,
    }


def plan(approval: Approval) -> dict[str, Any]:
    return request(approval) | {
        "status": approval.status,
        "steps": approval.record["steps"],
        "edited": approval.edited,
        "comment": approvals.whole_comment(approval),
        "decided_by": approval.decided_by or None,
    }


def loads_for(reader: Caller, loads: list[Load]) -> list[dict[str, Any]]:
    """Every person sees every run, but not the names in every namespace."""
    rights, unnamed = Rights(reader), {"name": None, "namespace": None}
    return [
        present(LoadOutput, load) | ({} if rights.may_read(load.unit.namespace) else unnamed)
        for load in loads
    ]


def waiting(run: Run, data: dict[str, Any], *, seconds: float, topic: str = "") -> Answer:
    """Hold this reply for up to `seconds`, unless a person wants a tool called meanwhile."""
    unread = messages.unacknowledged(run)
    data = data | _news(run, unread)
    if messages.mark_calls_sent(unread) or not seconds:
        return Answer(data)
    return Answer(data, Hold((f"run/{run.pk}", topic), seconds, lasts=True))


def _news(run: Run, unread: list[Message]) -> dict[str, Any]:
    return {
        "run_status": run.status,
        "messages": [
            {"message_id": m.pk, "kind": m.kind, "author": m.author} | m.whole_content()
            for m in unread
        ],
    }
