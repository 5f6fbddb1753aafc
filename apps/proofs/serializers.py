from decimal import Decimal
from typing import Any

from rest_framework import serializers

from apps.core.serializers import Input, Object, Output, PageQuery


def _fingerprint(*, required: bool = True) -> serializers.RegexField:
    wrong: dict[str, Any] = {"invalid": "Must be a key's fingerprint: 64 digits from 0-9 and a-f."}
    return serializers.RegexField(r"\A[0-9a-f]{64}\Z", error_messages=wrong, required=required)


class IssuerOutput(Output):
    status = serializers.CharField(help_text="`off`, `generating`, `ready` or `failed`.")
    issuer_id = serializers.CharField(help_text="The key's fingerprint, once it is ready.")
    public_key = Object(allow_null=True)
    error = serializers.CharField()


class CredentialOfferInput(Input):
    task_type = serializers.CharField(default="general", max_length=100)


class CredentialOfferOutput(Output):
    offer_id = serializers.UUIDField()
    issuer_id = serializers.CharField()
    expires_at = serializers.DateTimeField()
    offer = Object(help_text="An AnonCreds credential offer.")
    schema = Object()
    definition = Object(help_text="An AnonCreds credential definition.")


class CredentialRequestInput(Input):
    request = Object(help_text="An AnonCreds credential request.")


class CredentialOutput(Output):
    credential_id = serializers.UUIDField(source="pk")
    agent_id = serializers.CharField()
    issuer_id = serializers.CharField()
    task_type = serializers.CharField()
    trust = serializers.FloatField(source="score")
    issued_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField()


class SignedCredentialOutput(CredentialOutput):
    credential = Object(read_only=True, help_text="An AnonCreds credential. The hub keeps no copy.")


class PinInput(Input):
    name = serializers.CharField(max_length=100, help_text="What approvers will know it by.")
    public_key = Object()
    issuer_id = _fingerprint(required=False)


class PinOutput(Output):
    pin_id = serializers.UUIDField(source="pk")
    name = serializers.CharField()
    issuer_id = serializers.CharField()
    created_by = serializers.CharField()
    created_at = serializers.DateTimeField()


class UnpinnedOutput(Output):
    pin_id = serializers.UUIDField()


class ChallengeInput(Input):
    issuer_id = _fingerprint()
    type = serializers.CharField(max_length=16, help_text="`identity`, `membership` or `range`.")
    threshold = serializers.DecimalField(
        4, 3, min_value=Decimal("0.001"), max_value=Decimal(1), required=False
    )


class ChallengeOutput(Output):
    challenge_id = serializers.UUIDField(source="pk")
    expires_at = serializers.DateTimeField()
    request = Object(help_text="An AnonCreds presentation request, with its nonce.")


class ProofInput(Input):
    proof = Object(help_text="An AnonCreds presentation.")


class ProofQuery(PageQuery):
    agent_id = serializers.CharField(max_length=100, default="")


class ProofOutput(Output):
    challenge_id = serializers.UUIDField(source="pk")
    agent_id = serializers.CharField(help_text="On this hub.")
    issuer = serializers.CharField(source="pin.name")
    issuer_id = serializers.CharField(source="pin.issuer_id")
    type = serializers.CharField()
    threshold = serializers.FloatField(allow_null=True)
    valid = serializers.BooleanField()
    revealed = Object(source="shown", help_text="As the issuer knows the agent.")
    error = serializers.CharField()
    answered_at = serializers.DateTimeField()
