from typing import Any

from django.urls import path
from drf_spectacular.types import OpenApiTypes

from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import present
from apps.core.waiting import Answer
from apps.encryption import selectors, services
from apps.encryption import serializers as shapes

_ANYONE = (Role.VIEWER, AGENT)


class EncryptionView(View):
    @route("encryption.get", who=Role.ADMIN, returns=shapes.EncryptionOutput)
    def get(self, caller: Caller) -> Any:
        """The data keys, and how far a rotation has come."""
        return present(shapes.EncryptionOutput, selectors.overview(caller))


class RotateView(View):
    @route("encryption.rotate", who=Role.ADMIN, returns=shapes.EncryptionOutput)
    def post(self, caller: Caller) -> Any:
        """Make a new data key. Stored values move to it in the background."""
        services.rotate(actor=caller)
        return present(shapes.EncryptionOutput, selectors.overview(caller))


class EncryptView(View):
    @route(
        "encryption.encrypt", who=_ANYONE, body=shapes.EncryptInput, returns=shapes.EncryptedOutput
    )
    def post(self, caller: Caller, data: Any, algorithm: str) -> Any:
        """Encrypt an object so that only this caller can decrypt it. Nothing is stored."""
        text = services.encrypt(actor=caller, data=data, algorithm=algorithm)
        return Answer(
            {"encrypted_data": text, "algorithm": algorithm}, None, {"encrypted_data": text}
        )


class DecryptView(View):
    @route("encryption.decrypt", who=_ANYONE, body=shapes.DecryptInput, returns=OpenApiTypes.OBJECT)
    def post(self, caller: Caller, **given: str) -> Any:
        """The object that this caller had encrypted."""
        return services.decrypt(actor=caller, **given)


urlpatterns = [
    path("encryption", EncryptionView.as_view()),
    path("encryption/rotate", RotateView.as_view()),
    path("encryption/encrypt", EncryptView.as_view()),
    path("encryption/decrypt", DecryptView.as_view()),
]
