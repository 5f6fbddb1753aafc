from dataclasses import asdict
from typing import Any

from django.urls import path
from rest_framework import serializers

from apps.core import crypto
from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.errors import Invalid
from apps.core.serializers import Choice, Input, Object, Output
from apps.core.waiting import Answer
from apps.skills import signatures
from apps.wisunits import integrity
from apps.wisunits.api.inputs import VersionQuery
from apps.wisunits.api.units import READERS


class IntegrityInput(VersionQuery):
    wisunit_id = serializers.CharField(max_length=140)
    verify_types = serializers.ListField(
        child=Choice([*integrity.CODES, "blockchain"]),
        default=["content", "signature"],
        allow_empty=False,
        max_length=10,
    )

    def validate_verify_types(self, types: list[str]) -> list[str]:
        if "blockchain" in types:
            raise serializers.ValidationError("This hub records nothing on a blockchain.")
        return types


class IntegrityOutput(Output):
    verification_id = serializers.UUIDField(help_text="The audit log has it.")
    wisunit_id = serializers.CharField()
    version = serializers.CharField()
    audit_hash = serializers.CharField()
    results = Object(help_text="`passed` and `message` for each type.")
    overall_passed = serializers.BooleanField()


class PublicKeyOutput(Output):
    algorithm = serializers.CharField()
    public_key = serializers.CharField(help_text="32 bytes, in hex.")


class SignatureOutput(Output):
    wisunit_id = serializers.CharField()
    version = serializers.CharField()
    audit_hash = serializers.CharField()
    signed_at = serializers.CharField()
    signature = serializers.CharField(help_text="64 bytes, in hex.")
    public_key = serializers.CharField()
    content = Object(help_text="What is hashed: `document` and `files`.")


class SigningInput(Input):
    earlier_key = serializers.RegexField(
        rf"^{signatures.KEY}\Z",
        required=False,
        help_text="The hub's public key before its secret key changed.",
        error_messages={"invalid": "A public key is 64 lower-case hex digits."},
    )


class SigningResult(Output):
    wisunit_id = serializers.CharField()
    version = serializers.CharField()
    status = serializers.ChoiceField(["signed", "failed"])
    error = serializers.CharField(allow_null=True)


class SigningOutput(Output):
    signed = serializers.IntegerField()
    failed = serializers.IntegerField()
    results = SigningResult(many=True)


class VerifyView(View):
    @route("integrity.verify", who=READERS, body=IntegrityInput, returns=IntegrityOutput)
    def post(
        self, caller: Caller, wisunit_id: str, verify_types: list[str], version: str | None = None
    ) -> Any:
        """Check that a version is what was published. If not, the report is the error's details."""
        report = integrity.verify(actor=caller, ref=wisunit_id, version=version, types=verify_types)
        verdict = {
            "verification_id": str(report.id),
            "results": {name: asdict(result) for name, result in report.results.items()},
            "overall_passed": not report.failed,
        }
        found = report.version
        which = {"wisunit_id": found.unit_id, "version": found.number}
        data = which | {"audit_hash": found.audit_hash} | verdict
        if report.failed:
            first = report.failed[0]
            raise Invalid(report.results[first].message, code=integrity.CODES[first], details=data)
        return Answer(data, beside=verdict)


class PublicKeyView(View):
    @route("integrity.public_key", who=READERS, returns=PublicKeyOutput)
    def get(self, caller: Caller) -> Any:
        """The key that checks this hub's signatures."""
        return {"algorithm": "Ed25519", "public_key": crypto.public_key()}


class SignatureView(View):
    @route("integrity.signature", who=READERS, query=VersionQuery, returns=SignatureOutput)
    def get(self, caller: Caller, ref: str, version: str | None = None) -> Any:
        """A version's signature with all that it covers, as stored and unchecked."""
        return integrity.signed_content(caller, ref, version)


class SignView(View):
    @route("integrity.sign", who=Role.ADMIN, body=SigningInput, returns=SigningOutput)
    def post(self, caller: Caller, earlier_key: str = "") -> Any:
        """Sign the published versions that have no signature, or one by an earlier key."""
        return integrity.sign(actor=caller, earlier_key=earlier_key)


urlpatterns = [
    path("integrity/verify", VerifyView.as_view()),
    path("integrity/public-key", PublicKeyView.as_view()),
    path("integrity/sign", SignView.as_view()),
    path("wisunits/<str:ref>/signature", SignatureView.as_view()),
]
