from collections.abc import Sequence
from typing import Any

from rest_framework import serializers

from apps.approvals import selectors
from apps.approvals.decisions import DECISIONS
from apps.approvals.models import Approval, Audience, Priority, Status
from apps.core import links
from apps.core.serializers import Choice, Count, Input, Object, Output, PageQuery, present


class ApprovalQuery(PageQuery):
    status = Choice(Status.values, required=False)
    kind = serializers.CharField(required=False)
    agent_id = serializers.CharField(required=False)
    run_id = serializers.UUIDField(required=False)


class DecisionInput(Input):
    decision = Choice(DECISIONS)
    revision = Count(help_text="The revision that you saw.")
    comment = serializers.CharField(default="", allow_blank=True, max_length=10_000)
    arguments = Object(required=False, help_text="With `modify`: all the arguments.")


class Seen(Input):
    approval_id = serializers.UUIDField()
    revision = Count()


class DecisionsInput(Input):
    decision = Choice(["approve", "reject"])
    approvals = serializers.ListField(child=Seen(), min_length=1, max_length=100)
    comment = serializers.CharField(default="", allow_blank=True, max_length=10_000)


class ApprovalOutput(Output):
    approval_id = serializers.UUIDField(source="pk")
    kind = serializers.CharField()
    title = serializers.CharField()
    summary = serializers.CharField()
    agent_id = serializers.CharField()
    run_id = serializers.UUIDField(allow_null=True)
    audience = serializers.ChoiceField(Audience.values, help_text="The role that answers.")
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
    return [present(ApprovalOutput, a) | {"details": details[a.pk]} for a in approvals]
