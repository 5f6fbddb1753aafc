from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from apps.core.serializers import Anything, Count, Input, Object, Output, Texts
from apps.domains.pack_format import MOST_AMOUNT, MOST_DAYS
from apps.domains.selectors import Installed
from apps.wisunits.serializers import UnitSummary


class EnableInput(Input):
    group = serializers.RegexField(
        r"^[\w.@+-]{1,100}\Z",
        help_text="Who approves what the pack holds.",
        error_messages={
            "invalid": _("A name has up to 100 letters, digits and . @ + - _, and no spaces.")
        },
    )
    amount = serializers.DecimalField(
        18, 2, min_value=0, max_value=MOST_AMOUNT, required=False, help_text="Above it is large."
    )
    retention_days = Count(min_value=1, max_value=MOST_DAYS, required=False)


class PackInput(Input):
    yaml = serializers.CharField(trim_whitespace=False)
    file = serializers.CharField(max_length=200, default="pack.yaml", help_text="For errors.")


class ScreeningQuery(Input):
    file = serializers.CharField(max_length=200, default="list.csv")
    encoding = serializers.RegexField(r"^[\w-]{1,30}\Z", required=False)


class PackReportQuery(Input):
    since = serializers.DateTimeField(required=False)
    until = serializers.DateTimeField(required=False)


class PackAccessInput(Input):
    action_id = serializers.UUIDField()
    reason = serializers.CharField(max_length=1000)


class PackSummary(Output):
    name = serializers.CharField()
    title = serializers.CharField(source="pack.title")
    description = serializers.CharField(source="pack.description")
    is_shipped = serializers.BooleanField()
    enabled = serializers.BooleanField(source="row.enabled")
    group = serializers.CharField(source="row.group")
    amount = serializers.DecimalField(18, 2, allow_null=True)
    retention_days = serializers.IntegerField(allow_null=True)
    access_minutes = serializers.IntegerField(source="pack.access_minutes", allow_null=True)
    listed_names = serializers.SerializerMethodField(help_text="The size of its screening list.")
    changed_by = serializers.CharField(source="row.changed_by")
    changed_at = serializers.DateTimeField(source="row.changed_at", allow_null=True)
    warnings = Texts()

    def get_listed_names(self, found: Installed) -> int:
        return len(found.row.listed_names)


class PackOutput(PackSummary):
    yaml = serializers.CharField(source="pack.source")


class ListedName(Output):
    name = serializers.CharField()


class PackAccessOutput(Output):
    access_id = serializers.UUIDField(source="pk")
    action_id = serializers.UUIDField()
    expires_at = serializers.DateTimeField()


class UnmaskedOutput(Output):
    action_id = serializers.UUIDField(source="action.pk")
    expires_at = serializers.DateTimeField(source="access.expires_at")
    arguments = Object()
    output = Anything(allow_null=True)
    error = serializers.CharField()


class LearningPathOutput(Output):
    steps = UnitSummary(many=True)
    missing = Texts()
