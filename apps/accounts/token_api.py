"""The routes that hand out tokens. Their credentials are in the body, so they need no key."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from apps.accounts import serializers as shapes
from apps.accounts import tokens
from apps.core import access
from apps.core.api import Success, View
from apps.core.errors import Invalid, NotFound
from apps.core.serializers import Shape, parse, present

_EITHER = "Send either `username` and `password`, or `api_key`."


class TokenView(View):
    authentication_classes = ()

    @extend_schema(
        operation_id="auth.token",
        summary="Exchange a password or a key for a short-lived token.",
        request=shapes.TokenInput,
        responses=shapes.TokenOutput,
    )
    def post(self, request: Request) -> Success:
        given = _body(shapes.TokenInput, request)
        by_password = bool(given.keys() & {"username", "password", "code"})
        method = given.get("method", "password" if by_password else "api_key")
        if method not in ("password", "api_key"):
            raise NotFound("The methods are password and api_key.", code=tokens.NO_METHOD)
        if method == "api_key":
            headers = request.headers
            sent = access.key_in(
                headers.get("Authorization", ""), headers.get("X-WisHub-API-Key", "")
            )
            if by_password or not (key := given.get("api_key", sent)):
                raise Invalid(_EITHER)
            return _reply(tokens.for_key(key=key, scopes=given.get("scopes")))
        if "api_key" in given or not given.keys() >= {"username", "password"}:
            raise Invalid(_EITHER)
        issued = tokens.for_password(
            name=given["username"],
            password=given["password"],
            code=given.get("code", ""),
            address=request.META.get("REMOTE_ADDR", ""),
            scopes=given.get("scopes"),
        )
        return _reply(issued)


class RefreshView(View):
    authentication_classes = ()

    @extend_schema(
        operation_id="auth.refresh",
        summary="Exchange a refresh token for a new pair.",
        request=shapes.TokenRefreshInput,
        responses=shapes.TokenOutput,
    )
    def post(self, request: Request) -> Success:
        return _reply(tokens.refresh(**_body(shapes.TokenRefreshInput, request)))


class RevokeView(View):
    authentication_classes = ()

    @extend_schema(
        operation_id="auth.revoke",
        summary="End a token, with all that came before and after it by refreshing.",
        request=shapes.TokenRevokeInput,
        responses=shapes.TokenRevokedOutput,
    )
    def post(self, request: Request) -> Success:
        tokens.give_up(_body(shapes.TokenRevokeInput, request)["token"])
        return Success({"revoked": True})


def _body(shape: Shape, request: Request) -> dict[str, Any]:
    if request.query_params:
        raise Invalid("Credentials go in the body. An address is written to logs.")
    return parse(shape, request.data if request.stream is not None else {})


def _reply(issued: tokens.Issued) -> Success:
    token = issued.token
    facts = {
        "access_token": issued.access_token,
        "token_type": "Bearer",
        "expires_in": int((token.expires_at - token.created_at).total_seconds()),
        "expires_at": token.expires_at,
        "refresh_token": issued.refresh_token,
        "refresh_expires_at": token.refresh_expires_at,
        "scopes": token.scopes,
    }
    response = Success(present(shapes.TokenOutput, facts))
    response["Cache-Control"] = "no-store"
    return response


urlpatterns = [
    path("auth/token", TokenView.as_view()),
    path("auth/refresh", RefreshView.as_view()),
    path("auth/revoke", RevokeView.as_view()),
]
