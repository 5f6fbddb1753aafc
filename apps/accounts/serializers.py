from rest_framework import serializers

from apps.accounts import keys
from apps.core import scopes
from apps.core.access import Role
from apps.core.serializers import Choice, Count, Input, Output


def _scopes() -> serializers.ListField:
    return serializers.ListField(
        child=Choice(scopes.ALL),
        required=False,
        min_length=1,
        max_length=100,
        help_text="Without it, those of the caller's own key.",
    )


def _held_scopes() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(), allow_null=True, help_text="Null if no scopes limit it."
    )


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
    two_factor = serializers.BooleanField(source="has_two_factor")
    issuer = serializers.CharField(allow_null=True, help_text="Null for a local account.")


class CallerOutput(Output):
    type = serializers.ChoiceField(["person", "agent"])
    name = serializers.CharField()
    roles = serializers.ListField(child=serializers.CharField())
    scopes = _held_scopes()
    expires_at = serializers.DateTimeField(allow_null=True)


class KeyInput(Input):
    name = serializers.CharField(default="", allow_blank=True, max_length=100)
    expires_at = serializers.DateTimeField(required=False)
    scopes = _scopes()


class KeyRotationInput(Input):
    overlap_seconds = Count(
        max_value=keys.MAX_OVERLAP_SECONDS,
        default=keys.OVERLAP_SECONDS,
        help_text="How long the old key goes on working.",
    )
    expires_at = serializers.DateTimeField(
        required=False, help_text="Without it, the new key lives as long as the old one would have."
    )


class KeyOutput(Output):
    key_id = serializers.UUIDField(source="pk")
    name = serializers.CharField()
    hint = serializers.CharField(help_text="The key's first characters.")
    created_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField(allow_null=True)
    revoked_at = serializers.DateTimeField(allow_null=True)
    last_used_at = serializers.DateTimeField(allow_null=True)
    scopes = _held_scopes()
    replaced_by = serializers.UUIDField(allow_null=True, help_text="Set by a rotation.")


class NewKeyOutput(KeyOutput):
    key = serializers.CharField(help_text="Shown this once.")


class TokenInput(Input):
    method = serializers.CharField(required=False, max_length=40, help_text="password or api_key.")
    username = serializers.CharField(required=False, max_length=150)
    password = serializers.CharField(required=False, trim_whitespace=False, max_length=1000)
    code = serializers.CharField(required=False, max_length=40, help_text="The second factor.")
    api_key = serializers.CharField(required=False, max_length=200, help_text="Or in a header.")
    scopes = _scopes()


class TokenRefreshInput(Input):
    refresh_token = serializers.CharField(max_length=200)


class TokenRevokeInput(Input):
    token = serializers.CharField(max_length=200, help_text="An access or a refresh token.")


class TokenRevokedOutput(Output):
    revoked = serializers.BooleanField(help_text="Always true: the token does not work now.")


class TokenOutput(Output):
    access_token = serializers.CharField()
    token_type = serializers.CharField(help_text="Bearer.")
    expires_in = serializers.IntegerField(help_text="Seconds.")
    expires_at = serializers.DateTimeField()
    refresh_token = serializers.CharField(help_text="It works once.")
    refresh_expires_at = serializers.DateTimeField()
    scopes = _held_scopes()


class AccessQuestion(Input):
    user_id = serializers.CharField(
        required=False, max_length=200, help_text="A person's name, or agent:ID. Else the caller."
    )
    key_id = serializers.UUIDField(required=False, help_text="One of their keys, for its scopes.")
    resource = serializers.CharField(max_length=300, help_text="KIND:NAME.")
    permission = serializers.CharField(max_length=40, help_text="read, write, delete, admin, call.")
    require = serializers.BooleanField(default=False, help_text="Answer a denial with 403.")


class AccessOutput(Output):
    user_id = serializers.CharField()
    resource = serializers.CharField()
    permission = serializers.CharField()
    operation = serializers.CharField(help_text="The operation whose rules were asked.")
    granted = serializers.BooleanField()
    code = serializers.CharField(allow_null=True)
    reason = serializers.CharField()
