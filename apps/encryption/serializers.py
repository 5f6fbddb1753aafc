from rest_framework import serializers

from apps.core.serializers import Input, Object, Output
from apps.encryption.services import ALGORITHM


class EncryptInput(Input):
    data = Object()  # type: ignore[assignment]
    algorithm = serializers.CharField(max_length=32, default=ALGORITHM)


class DecryptInput(Input):
    encrypted_data = serializers.CharField()
    algorithm = serializers.CharField(max_length=32, default=ALGORITHM)


class EncryptedOutput(Output):
    encrypted_data = serializers.CharField()
    algorithm = serializers.CharField()


class DataKeyOutput(Output):
    number = serializers.IntegerField()
    state = serializers.CharField(help_text="current, in_use, retired, lost")
    created_by = serializers.CharField()
    created_at = serializers.DateTimeField()
    retired_at = serializers.DateTimeField(allow_null=True)


class EncryptionOutput(Output):
    algorithm = serializers.CharField()
    current_key = serializers.IntegerField()
    is_rotating = serializers.BooleanField()
    moved = serializers.IntegerField(help_text="Values re-encrypted under the current key.")
    unreadable = serializers.IntegerField(help_text="Values that the last rotation had to leave.")
    secret_key_since = serializers.DateTimeField(allow_null=True)
    keys = DataKeyOutput(many=True, help_text="The newest hundred.")
