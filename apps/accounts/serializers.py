from rest_framework import serializers

from apps.core.access import Role
from apps.core.serializers import Choice, Input, Output


class PersonChange(Input):
    roles = serializers.ListField(child=Choice(Role.values), required=False, max_length=4)
    groups = serializers.ListField(child=serializers.CharField(), required=False, max_length=100)
    is_active = serializers.BooleanField(required=False)
    email = serializers.EmailField(required=False, allow_blank=True, max_length=254)


class PersonInput(Input):
    name = serializers.CharField()
    roles = serializers.ListField(child=Choice(Role.values), max_length=4)
    groups = serializers.ListField(child=serializers.CharField(), default=list, max_length=100)
    email = serializers.EmailField(required=False, allow_blank=True, max_length=254)
    password = serializers.CharField(required=False, trim_whitespace=False, max_length=1000)


class PersonOutput(Output):
    name = serializers.CharField(source="username")
    roles = serializers.ListField(child=serializers.CharField())
    groups = serializers.ListField(child=serializers.CharField(), source="groups.all")
    is_active = serializers.BooleanField()
    email = serializers.CharField()
    last_login = serializers.DateTimeField(allow_null=True)


class CallerOutput(Output):
    type = serializers.ChoiceField(["person", "agent"])
    name = serializers.CharField()
    roles = serializers.ListField(child=serializers.CharField())


class KeyInput(Input):
    name = serializers.CharField(default="", allow_blank=True, max_length=100)
    expires_at = serializers.DateTimeField(required=False)


class KeyOutput(Output):
    key_id = serializers.UUIDField(source="pk")
    name = serializers.CharField()
    hint = serializers.CharField(help_text="The key's first characters.")
    created_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField(allow_null=True)
    revoked_at = serializers.DateTimeField(allow_null=True)
    last_used_at = serializers.DateTimeField(allow_null=True)


class NewKeyOutput(KeyOutput):
    key = serializers.CharField(help_text="Shown this once.")
