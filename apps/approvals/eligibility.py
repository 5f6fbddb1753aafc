"""Who may answer a request."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from apps.accounts.models import Group, User
from apps.approvals import selectors, stages
from apps.approvals.models import Approval, Audience, Vote
from apps.core.access import Caller, Role
from apps.core.errors import Conflict, Forbidden, HubError


@dataclass(frozen=True)
class Member:
    caller: Caller
    groups: frozenset[str]

    def fits(self, approval: Approval, stage: stages.Stage) -> bool:
        if stage["exclude_owner"] and self.caller.name == approval.owner:
            return False
        is_escalated_to = self.caller.has(Role.ADMIN) or (
            approval.escalation_group in self.groups
            and (self.caller.has(Role.APPROVER) or self.caller.has(approval.audience))
        )
        in_group = stage["group"] in ("", f"@{self.caller.name}", *self.groups)
        return (self.caller.has(approval.audience) and in_group) or (
            approval.escalated and is_escalated_to
        )


def refusal(person: Caller, approval: Approval) -> HubError | None:
    """Why this person's answer would not count, if it would not."""
    stage = approval.current_stage
    if approval.takes_votes and person.name in _voters(approval):
        return Conflict(_("You have already answered this request."), code="already_voted")
    needs_groups = bool(stage["group"]) or approval.escalated
    if Member(person, _groups(person) if needs_groups else frozenset()).fits(approval, stage):
        return None
    try:
        person.require(approval.audience)
    except Forbidden as error:
        return error
    if stage["exclude_owner"] and person.name == approval.owner:
        if approval.run_id is None:
            return Forbidden(_("An author may not review their own version."))
        return Forbidden(_("The run's owner may not answer this stage."))
    return Forbidden(_("This stage is for the group %(group)s.") % {"group": stage["group"]})


def may_decide(person: Caller, approval: Approval) -> bool:
    return refusal(person, approval) is None


def waiting_for(person: Caller) -> QuerySet[Approval]:
    """The open requests that this person may answer now."""
    groups = _groups(person)
    roles = [role for role in Audience.values if person.has(role)]
    theirs = Q(audience__in=roles, group__in=["", f"@{person.name}", *groups])
    may_stand_in = Q() if person.has(Role.APPROVER) else Q(audience__in=roles)
    escalated_to = Q() if person.has(Role.ADMIN) else Q(escalation_group__in=groups) & may_stand_in
    voted = Exists(Vote.objects.filter(approval=OuterRef("pk"), voter=person.name))
    answerable = theirs | (Q(escalated=True) & escalated_to)
    return selectors.pending().filter(answerable, ~voted).exclude(excluded=person.name)


def who_may_answer(approval: Approval) -> list[User]:
    voters = _voters(approval)
    return [
        user
        for user, member in _everyone()
        if user.username not in voters and member.fits(approval, approval.current_stage)
    ]


def dead_ends(approvals: Iterable[Approval]) -> dict[Approval, str]:
    """The open requests that the hub's people cannot bring to an approval, each with the cause."""
    if not (waiting := [approval for approval in approvals if approval.is_pending]):
        return {}
    members = [member for _user, member in _everyone()]
    votes = list(Vote.objects.filter(approval__in=[a for a in waiting if a.takes_votes]))
    causes = {
        a: _dead_end(a, members, [v for v in votes if v.approval_id == a.pk]) for a in waiting
    }
    return {approval: cause for approval, cause in causes.items() if cause}


def _dead_end(approval: Approval, members: Sequence[Member], votes: Sequence[Vote]) -> str:
    voters = {vote.voter for vote in votes}
    needs = [
        (
            stage["quorum"] - sum(vote.stage == index for vote in votes),
            {m.caller.name for m in members if m.fits(approval, stage)} - voters,
        )
        for index, stage in enumerate(approval.chain)
    ]
    if (index := stages.first_unfillable(needs)) is None:
        return ""
    facts = {"number": index + 1} | dict(approval.chain[index])
    if facts["group"]:
        message = _(
            "Stage %(number)d needs %(quorum)d from the group %(group)s, and too few may answer."
        )
    else:
        message = _("Stage %(number)d needs %(quorum)d approvers, and too few may answer.")
    return message % facts


def _everyone() -> list[tuple[User, Member]]:
    return [
        (user, Member(user.as_caller(), frozenset(group.name for group in user.groups.all())))
        for user in User.objects.filter(is_active=True).prefetch_related("groups")
    ]


def _groups(person: Caller) -> frozenset[str]:
    return frozenset(
        Group.objects.filter(members__username=person.name).values_list("name", flat=True)
    )


def _voters(approval: Approval) -> set[str]:
    return {vote.voter for vote in approval.votes.all()} if approval.takes_votes else set()
