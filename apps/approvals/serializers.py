from collections.abc import Sequence
from typing import Any

from django.db.models import prefetch_related_objects
from rest_framework import serializers

from apps.approvals import eligibility, selectors
from apps.approvals.decisions import DECISIONS
from apps.approvals.models import Approval, Audience, Priority, Status
from apps.core import links
from apps.core.serializers import Choice, Count, Input, Number, Object, Output, PageQuery, present


class ApprovalQuery(PageQuery):
    status = Choice(Status.values, required=False)
    kind = serializers.CharField(required=False)
    agent_id = serializers.CharField(required=False)
    run_id = serializers.UUIDField(required=False)


class StageInput(Input):
    group = serializers.CharField(default="", allow_blank=True, max_length=100)
    quorum = Count(min_value=1, max_value=20, default=1)
    exclude_owner = serializers.BooleanField(default=False)


class GrantInput(Input):
    scope = Choice(["run"], required=False)
    hours = Number(min_value=0.0001, max_value=720, required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs) != 1:
            raise serializers.ValidationError('Send either {"scope": "run"} or {"hours": N}.')
        return attrs


class DecisionInput(Input):
    decision = Choice(DECISIONS)
    revision = Count(help_text="The revision that you saw.")
    comment = serializers.CharField(default="", allow_blank=True, max_length=10_000)
    arguments = Object(required=False, help_text="With `modify`: all the arguments.")
    grant = GrantInput(required=False, help_text="Also allow calls like this one.")


class Seen(Input):
    approval_id = serializers.UUIDField()
    revision = Count()


class DecisionsInput(Input):
    decision = Choice(["approve", "reject"])
    approvals = serializers.ListField(child=Seen(), min_length=1, max_length=100)
    comment = serializers.CharField(default="", allow_blank=True, max_length=10_000)


class VoteOutput(Output):
    voter = serializers.CharField()
    stage = serializers.IntegerField()
    comment = serializers.CharField()
    created_at = serializers.DateTimeField()


class ApprovalOutput(Output):
    approval_id = serializers.UUIDField(source="pk")
    kind = serializers.CharField()
    title = serializers.CharField()
    summary = serializers.CharField()
    agent_id = serializers.CharField(allow_null=True)
    run_id = serializers.UUIDField(allow_null=True)
    audience = serializers.ChoiceField(Audience.values, help_text="The role that answers.")
    stages = StageInput(source="chain", many=True)
    stage = serializers.IntegerField(help_text="The current one, counted from 0.")
    votes = VoteOutput(many=True, source="votes_cast")
    unanswerable = serializers.CharField(
        default=None, allow_null=True, help_text="Why the hub's people cannot approve it."
    )
    status = serializers.ChoiceField(Status.values)
    revision = serializers.IntegerField()
    priority = serializers.ChoiceField(Priority.values)
    created_at = serializers.DateTimeField()
    deadline = serializers.DateTimeField()
    escalated = serializers.BooleanField()
    edited = serializers.BooleanField()
    decided_by = serializers.SerializerMethodField()
    decided_at = serializers.DateTimeField(allow_null=True)
    comment = serializers.CharField()
    likeness = serializers.CharField(help_text="Shared by requests that look alike.")
    url = serializers.SerializerMethodField()
    details = Object(default=dict, help_text="What is asked; its fields depend on `kind`.")

    def get_decided_by(self, approval: Approval) -> str | None:
        return approval.decided_by or None

    def get_url(self, approval: Approval) -> str:
        return links.page("request", approval.pk)


class DecisionResult(Output):
    approval_id = serializers.UUIDField()
    status = serializers.CharField(allow_null=True)
    error = Object(allow_null=True)


class DecisionsOutput(Output):
    results = DecisionResult(many=True)


def present_approvals(approvals: Sequence[Approval]) -> list[dict[str, Any]]:
    details = selectors.details(approvals)
    dead_ends = eligibility.dead_ends(approvals)
    prefetch_related_objects([a for a in approvals if a.stages], "votes")
    return [
        present(ApprovalOutput, a) | {"details": details[a.pk], "unanswerable": dead_ends.get(a)}
        for a in approvals
    ]
