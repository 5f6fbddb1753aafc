from rest_framework import serializers

from apps.approvals.models import Priority
from apps.core.serializers import Choice, Input, Output, PageQuery
from apps.notifications.models import Kind, Status


class ChannelChange(Input):
    name = serializers.CharField(required=False, max_length=100)
    url = serializers.CharField(
        required=False, allow_blank=True, max_length=2000, help_text="Never shown again."
    )
    least_priority = Choice(Priority.values, required=False)
    group = serializers.CharField(required=False, allow_blank=True, max_length=100)
    is_enabled = serializers.BooleanField(required=False)


class ChannelInput(ChannelChange):
    name = serializers.CharField(max_length=100)
    kind = Choice(Kind.values)


class ChannelOutput(Output):
    channel_id = serializers.UUIDField(source="pk")
    name = serializers.CharField()
    kind = serializers.CharField()
    least_priority = serializers.CharField()
    group = serializers.CharField()
    is_enabled = serializers.BooleanField()
    created_at = serializers.DateTimeField()


class NewChannelOutput(ChannelOutput):
    secret = serializers.CharField(allow_null=True, help_text="A webhook's. Shown this once.")


class DeliveryQuery(PageQuery):
    status = Choice(Status.values, required=False)
    channel_id = serializers.UUIDField(required=False)
    approval_id = serializers.UUIDField(required=False)


class DeliveryOutput(Output):
    delivery_id = serializers.UUIDField(source="pk")
    channel_id = serializers.UUIDField()
    approval_id = serializers.UUIDField(allow_null=True)
    revision = serializers.IntegerField()
    stage = serializers.IntegerField()
    reason = serializers.CharField()
    recipient = serializers.CharField(help_text="A person's name, for e-mail.")
    status = serializers.CharField()
    attempts = serializers.IntegerField()
    cause = serializers.CharField(help_text="A code for why it has not been sent.")
    last_error = serializers.CharField()
    created_at = serializers.DateTimeField()
    due_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField(allow_null=True)
