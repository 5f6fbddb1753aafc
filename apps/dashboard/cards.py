"""Everything that a request's card shows, so that nobody has to look elsewhere to decide."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from apps.agents.models import Tool
from apps.approvals import eligibility, handlers
from apps.approvals import selectors as approvals
from apps.approvals.models import Approval, Vote
from apps.approvals.stages import Stage
from apps.core.access import Caller
from apps.dashboard import evolving
from apps.policy import tool_reviews
from apps.runs import selectors as runs
from apps.runs.models import Action, Run
from apps.runs.services import gate
from apps.verification import asking, clearing
from apps.verification.models import Review
from apps.wisunits import comparing, drafts, hooks
from apps.wisunits.models import Version
from apps.wisunits.namespaces import Rights

_ALIKE_SHOWN = 50


@dataclass(frozen=True)
class Wording:
    name: StrOrPromise
    icon: str
    heading: StrOrPromise
    approve: StrOrPromise
    reject: StrOrPromise = ""


WORDING = {
    "action": Wording("", "tool", "", _("Approve"), _("Reject")),
    "question": Wording(
        _("Question"), "chat", _("The agent has a question"), _("Answer"), _("Decline")
    ),
    "hand_over": Wording(
        _("Hand-over"),
        "hand",
        _("The agent wants a person to take over"),
        _("Take over"),
        _("Decline"),
    ),
    "tool_review": Wording(
        _("Tool review"), "audit", _("New or changed tools"), _("Verify all"), _("Reject")
    ),
    "promotion": Wording(
        _("Promotion"), "star", _("The agent has earned a higher level"), _("Promote"), _("Decline")
    ),
    "unit_version": Wording(
        _("Proposal"), "book", _("A version is proposed"), _("Publish"), _("Reject")
    ),
    "unit_review": Wording(
        _("Unit review"), "audit", _("Is this version fit to use?"), _("Pass it"), _("Reject")
    ),
    "evolution": Wording(
        _("Evolution"), "again", _("A unit has a candidate version"), _("Roll it out"), _("Reject")
    ),
    "rollout": Wording(
        _("Rollout"),
        "again",
        _("A rollout is undecided"),
        _("Give it to every agent"),
        _("Withdraw it"),
    ),
    "plan": Wording(
        _("Plan"), "flag", _("Confirm this plan"), _("Confirm the plan"), _("Cancel the run")
    ),
    "outcome": Wording(
        _("Unknown outcome"), "tool", _("Did this call happen?"), _("It happened"), _("It did not")
    ),
    "task_result": Wording(
        _("Result"), "board", _("A result lacks evidence"), _("Accept it"), _("Send it back")
    ),
    "spot_check": Wording(_("Spot check"), "star", _("Please rate a finished run"), _("Skip")),
    "run_check": Wording(
        _("Check"), "pause", _("A check tripped"), _("Let it go on"), _("Stop the run")
    ),
    "injection": Wording(
        _("Check"), "flag", _("Signs of prompt injection"), _("Clear the flag"), _("Stop the run")
    ),
}


@dataclass
class Card:
    approval: Approval
    # Why the reader may not answer; empty if they may.
    refusal: str
    dead_end: str
    run: Run | None = None
    action: Action | None = None
    details: dict[str, Any] = field(default_factory=dict)
    tools: list[Tool] = field(default_factory=list)
    earlier: list[Action] = field(default_factory=list)
    alike: list[tuple[Approval, Action]] = field(default_factory=list)

    @property
    def may_decide(self) -> bool:
        return self.approval.is_pending and not self.refusal

    @property
    def wording(self) -> Wording:
        wording = WORDING[self.approval.kind]
        if self.approval.kind == "run_check" and self.run and not self.run.is_open:
            return replace(wording, approve=_("Dismiss"), reject="")
        return wording

    @property
    def stages(self) -> list[tuple[Stage, list[Vote]]]:
        votes = list(self.approval.votes.all())
        return [(s, [v for v in votes if v.stage == n]) for n, s in enumerate(self.approval.chain)]

    @property
    def offers_grant(self) -> bool:
        """Only where a grant would spare the next such call its question."""
        action = self.action
        if action is None or action.called_by or action.is_undo:
            return False
        return (
            action.verdict["code"] == "level_asks"
            and "out_of_bounds" not in action.risk["triggers"]
        )

    @property
    def is_verified_since(self) -> bool:
        """A new agent's first call is scored before anyone has reviewed its tools."""
        action = self.action
        if action is None or "new_tool" not in action.risk["triggers"]:
            return False
        same = Tool.objects.filter(
            agent=action.agent_id, name=action.tool, fingerprint=action.fingerprint
        )
        return same.exclude(verified_at=None).exists()

    @property
    def needs_reason(self) -> bool:
        return handlers.of(self.approval.kind).needs_reason

    @property
    def template(self) -> str:
        return f"inbox/kinds/{self.approval.kind}.html"


def build(reader: Caller, approval: Approval) -> Card:
    refusal = eligibility.refusal(reader, approval)
    dead_end = eligibility.dead_ends([approval]).get(approval, "")
    card = Card(approval, refusal.message if refusal else "", dead_end)
    if approval.run_id:
        card.run = runs.run(reader, approval.run_id)
    if approval.kind == tool_reviews.KIND and approval.is_pending:
        card.tools = list(Tool.objects.filter(agent=approval.agent_id, verified_at=None))
    if approval.kind == drafts.KIND:
        card.details = _proposal(reader, approval)
        if not card.details.get("may_write"):
            card.refusal = card.refusal or gettext("You may not write in this unit's namespace.")
        return card
    if approval.kind in evolving.KINDS:
        card.details = evolving.details(reader, approval)
        if not card.details.get("may_write"):
            card.refusal = card.refusal or gettext("You may not write in this unit's namespace.")
        return card
    if approval.kind == asking.KIND:
        card.details = _unit_review(reader, approval)
        if not card.details:
            card.refusal = gettext("The unit is in a namespace that you may not read.")
        return card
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


def _proposal(reader: Caller, approval: Approval) -> dict[str, Any]:
    draft = Version.objects.select_related("unit__namespace").get(pk=approval.subject_id)
    unit, rights = draft.unit, Rights(reader)
    if not rights.may_read(unit.namespace):
        return {}
    return {
        "draft": draft,
        "clearance": clearing.clearance(draft),
        "changes": comparing.compare(draft.base, draft),
        "is_outdated": approval.is_pending and unit.current_id not in (draft.base_id, draft.pk),
        "duplicates": hooks.duplicates_of(reader, [unit]).get(unit.pk, []),
        "may_write": rights.may_write(unit.namespace),
    }


def _unit_review(reader: Caller, approval: Approval) -> dict[str, Any]:
    reviews = Review.objects.select_related("version__unit__namespace").prefetch_related("opinions")
    review = reviews.get(pk=approval.record["verification_id"])
    version = review.version
    if not Rights(reader).may_read(version.unit.namespace):
        return {}
    refused = [each.decided for each in clearing.positions(version) if each.is_refused]
    return {
        "review": review,
        "refused": [each for each in refused if each != review],
        # All of it, since the version before may never have been reviewed.
        "changes": comparing.compare(None, version),
    }


def grouped(
    waiting: Iterable[Approval], shown: Approval | None = None
) -> list[tuple[Approval, int]]:
    """One request for each set of look-alikes, with their number."""
    groups: dict[object, list[Approval]] = {}
    for approval in waiting:
        groups.setdefault(approval.likeness or approval.pk, []).append(approval)
    return [(shown if shown and shown in g else g[0], len(g)) for g in groups.values()]
