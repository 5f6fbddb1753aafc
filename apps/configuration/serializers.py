from typing import Any

from rest_framework import serializers

from apps.configuration import errors
from apps.configuration.selectors import Reading, Source
from apps.core.errors import Invalid, NotFound
from apps.core.serializers import Anything, Choice, Input, Output


class SettingScope(Input):
    scope = Choice(
        ["global", "domain", "plugin"], required=False, help_text="Follows from `domain` if absent."
    )
    domain = serializers.CharField(max_length=100, default="", allow_blank=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        scope = attrs.pop("scope", None)
        if scope == "plugin":
            raise NotFound("The hub has no plugins.", code=errors.NO_PLUGIN)
        if scope and (scope == "domain") != bool(attrs["domain"]):
            message = "The scope `domain` needs a `domain`, and the scope `global` takes none."
            raise Invalid(message, code=errors.INVALID)
        return attrs


class SettingChange(SettingScope):
    value = Anything(help_text="Of the setting's type, or the text that its variable would hold.")


class SettingValueOutput(Output):
    scope = serializers.SerializerMethodField()
    domain = serializers.CharField()
    value = Anything(allow_null=True, help_text="Null for a secret.")
    source = serializers.ChoiceField(Source.values)  # type: ignore[assignment]
    changed_by = serializers.CharField(source="override.changed_by", allow_null=True)
    changed_at = serializers.DateTimeField(source="override.changed_at", allow_null=True)

    def get_scope(self, reading: Reading) -> str:
        return "domain" if reading.domain else "global"


class SettingOutput(SettingValueOutput):
    key = serializers.CharField(source="setting.key")
    variable = serializers.CharField(source="setting.variable")
    group = serializers.CharField(source="setting.group")
    description = serializers.CharField(source="setting.about")
    type = serializers.CharField(source="setting.kind.name")
    rule = serializers.CharField()
    default = serializers.CharField(source="setting.default")
    is_secret = serializers.BooleanField(source="setting.secret")
    is_policy = serializers.BooleanField(source="setting.policy")
    domain_kind = serializers.CharField(
        source="setting.domain", help_text="`unit`, `agent_type`, or empty if it has no domains."
    )
    domains = SettingValueOutput(many=True, help_text="Those with a value of their own.")
