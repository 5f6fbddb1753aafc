"""Everything that a request's card shows, so that nobody has to look elsewhere to decide."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from apps.agents.models import Tool
from apps.approvals import eligibility
from apps.approvals import selectors as approvals
from apps.approvals.models import Approval
from apps.core.access import Caller
from apps.policy import tool_reviews
from apps.runs import selectors as runs
from apps.runs.models import Action, Run
from apps.runs.services import gate

_ALIKE_SHOWN = 50


@dataclass
class Card:
    approval: Approval
    may_decide: bool
    run: Run | None = None
    action: Action | None = None
    details: dict[str, Any] = field(default_factory=dict)
    tools: list[Tool] = field(default_factory=list)
    earlier: list[Action] = field(default_factory=list)
    alike: list[tuple[Approval, Action]] = field(default_factory=list)

    @property
    def template(self) -> str:
        return f"inbox/kinds/{self.approval.kind}.html"


def build(reader: Caller, approval: Approval) -> Card:
    card = Card(approval, approval.is_pending and eligibility.may_decide(reader, approval))
    if approval.run_id:
        card.run = runs.run(reader, approval.run_id)
    if approval.kind == tool_reviews.KIND and approval.is_pending:
        card.tools = list(approval.agent.tools.filter(verified_at=None))
    if approval.kind != gate.KIND:
        card.details = approvals.details([approval])[approval.pk]
        return card
    card.action = runs.actions(reader).get(pk=approval.subject_id)
    card.earlier = list(runs.brief(runs.earlier_decisions(card.action))[:3])
    if card.may_decide:
        alike = eligibility.waiting_for(reader).filter(likeness=approval.likeness)
        others = list(alike.exclude(pk=approval.pk).order_by("created_at")[:_ALIKE_SHOWN])
        actions = {
            str(a.pk): a for a in runs.actions(reader, pk__in=[o.subject_id for o in others])
        }
        card.alike = [(other, actions[other.subject_id]) for other in others]
    return card


def grouped(
    waiting: Iterable[Approval], shown: Approval | None = None
) -> list[tuple[Approval, int]]:
    """One request for each set of look-alikes, with their number."""
    groups: dict[object, list[Approval]] = {}
    for approval in waiting:
        groups.setdefault(approval.likeness or approval.pk, []).append(approval)
    return [(shown if shown and shown in g else g[0], len(g)) for g in groups.values()]
