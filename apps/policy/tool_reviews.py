"""Keeps one request in the inbox for all of an agent's unverified tools."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from apps.agents import tools
from apps.agents.models import Agent, Tool
from apps.approvals import selectors, services
from apps.approvals.handlers import Handler, Terms
from apps.approvals.models import Approval, Audience, Priority, Status
from apps.core import db, payloads
from apps.core.access import Caller

KIND = "tool_review"


def refresh(agent: Agent, actor: Caller) -> None:
    review = db.locked(selectors.pending(kind=KIND, subject_id=agent.pk)).first()
    names = list(_unverified().filter(agent=agent).values_list("name", flat=True))
    terms = Terms("New or changed tools", Audience.OPERATOR, summary=payloads.gist(names))
    if review and names:
        services.revise(review, terms, actor=actor)
    elif review:
        services.close(review, Status.APPROVED, actor=actor)
    elif names:
        services.open_request(
            KIND, terms, actor=actor, subject_id=agent.pk, agent_id=agent.pk, priority=Priority.LOW
        )


def withdraw(agent: Agent, actor: Caller) -> None:
    for review in db.locked(selectors.pending(kind=KIND, subject_id=agent.pk)):
        services.close(review, Status.CANCELLED, actor=actor)


class ToolReview(Handler[Agent]):
    def lock(self, approval: Approval) -> Agent:
        return db.locked(Agent.objects.all()).get(pk=approval.agent_id)

    def settle(self, subject: Agent, approval: Approval, actor: Caller) -> None:
        # Any change to these raises the revision, so they are the ones that the person saw.
        if approval.status == Status.APPROVED:
            tools.mark_verified(subject, list(_unverified().filter(agent=subject)), actor, {})

    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        waiting = list(_unverified().filter(agent__in={a.agent_id for a in approvals}))
        return {
            a.pk: {"tools": [t.definition for t in waiting if t.agent_id == a.agent_id]}
            if a.is_pending
            else {"tools": []}
            for a in approvals
        }


def _unverified() -> QuerySet[Tool]:
    return Tool.objects.filter(verified_at=None)
