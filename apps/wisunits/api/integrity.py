from dataclasses import asdict
from typing import Any

from django.urls import path

from apps.core import crypto
from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.errors import Invalid
from apps.core.waiting import Answer
from apps.wisunits import integrity
from apps.wisunits.api.inputs import IntegrityInput, SigningInput, VersionQuery
from apps.wisunits.api.units import READERS
from apps.wisunits.serializers import (
    IntegrityOutput,
    PublicKeyOutput,
    SignatureOutput,
    SigningOutput,
)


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
