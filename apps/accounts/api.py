from typing import Any
from uuid import UUID

from django.urls import path

from apps.accounts import permissions, selectors, services, token_api, two_factor
from apps.accounts import serializers as shapes
from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.errors import Forbidden
from apps.core.serializers import PageQuery, page_of, present, present_page


class MeView(View):
    @route("me", who=(Role.VIEWER, AGENT), returns=shapes.CallerOutput)
    def get(self, caller: Caller) -> Any:
        """Whose key this is."""
        scopes = None if caller.scopes is None else sorted(caller.scopes)
        facts = vars(caller) | {"roles": sorted(caller.roles), "scopes": scopes}
        return present(shapes.CallerOutput, facts)


class PeopleView(View):
    @route("people.list", who=Role.ADMIN, query=PageQuery, returns=page_of(shapes.PersonOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """Everyone who can use the hub."""
        return present_page(shapes.PersonOutput, selectors.people(caller), **page)

    @route(
        "people.add",
        who=Role.ADMIN,
        body=shapes.PersonInput,
        returns=shapes.PersonOutput,
        status=201,
    )
    def post(self, caller: Caller, **person: Any) -> Any:
        """Add a person."""
        return present(shapes.PersonOutput, services.add_person(actor=caller, **person))


class PersonView(View):
    @route("people.get", who=Role.VIEWER, returns=shapes.PersonOutput)
    def get(self, caller: Caller, person: str) -> Any:
        """Yourself or, for an admin, anyone."""
        return present(shapes.PersonOutput, selectors.person(caller, person))

    @route("people.change", who=Role.ADMIN, body=shapes.PersonChange, returns=shapes.PersonOutput)
    def patch(self, caller: Caller, person: str, **changes: Any) -> Any:
        """Change a person's roles or groups, or deactivate them."""
        user = services.change_person(actor=caller, name=person, **changes)
        return present(shapes.PersonOutput, user)


class KeysView(View):
    @route("people.keys", who=Role.VIEWER, query=PageQuery, returns=page_of(shapes.KeyOutput))
    def get(self, caller: Caller, person: str, **page: int) -> Any:
        """Your keys or, for an admin, anyone's."""
        return present_page(shapes.KeyOutput, selectors.keys_of(caller, person), **page)

    @route(
        "people.issue_key",
        who=Role.VIEWER,
        body=shapes.KeyInput,
        returns=shapes.NewKeyOutput,
        status=201,
    )
    def post(self, caller: Caller, person: str, **options: Any) -> Any:
        """Issue a key."""
        key, secret = services.issue_key(actor=caller, person=person, **options)
        return present(shapes.KeyOutput, key) | {"key": secret}


class KeyView(View):
    @route("people.revoke_key", who=Role.VIEWER, returns=shapes.KeyOutput)
    def delete(self, caller: Caller, person: str, key_id: UUID) -> Any:
        """Revoke a key and close its sockets."""
        key = services.revoke_key(actor=caller, person=person, key_id=key_id)
        return present(shapes.KeyOutput, key)


class RotateView(View):
    @route(
        "people.rotate_key",
        who=Role.VIEWER,
        body=shapes.KeyRotationInput,
        returns=shapes.NewKeyOutput,
        status=201,
    )
    def post(self, caller: Caller, person: str, **options: Any) -> Any:
        """Replace a key. The old one works until the overlap ends."""
        key, secret = services.rotate_key(actor=caller, person=person, **options)
        return present(shapes.KeyOutput, key) | {"key": secret}


class SignOutView(View):
    @route("people.sign_out", who=Role.VIEWER, returns=shapes.PersonOutput)
    def post(self, caller: Caller, person: str) -> Any:
        """End all your sessions and tokens or, for an admin, anyone's."""
        return present(shapes.PersonOutput, services.sign_out_everywhere(actor=caller, name=person))


class TwoFactorView(View):
    @route("people.reset_two_factor", who=Role.ADMIN, returns=shapes.PersonOutput)
    def delete(self, caller: Caller, person: str) -> Any:
        """Remove another person's second factor, and end their sessions and tokens."""
        return present(shapes.PersonOutput, two_factor.reset(actor=caller, name=person))


class CheckView(View):
    @route(
        "auth.check",
        who=(Role.VIEWER, AGENT),
        body=shapes.AccessQuestion,
        returns=shapes.AccessOutput,
    )
    def post(self, caller: Caller, require: bool, **question: Any) -> Any:
        """May this person or agent do that? An admin asks about anyone."""
        verdict = permissions.check(actor=caller, **question)
        if require and not verdict.granted:
            raise Forbidden(verdict.reason, code=permissions.DENIED)
        return present(shapes.AccessOutput, verdict)


urlpatterns = [
    *token_api.urlpatterns,
    path("auth/check", CheckView.as_view()),
    path("me", MeView.as_view()),
    path("people", PeopleView.as_view()),
    path("people/<str:person>", PersonView.as_view()),
    path("people/<str:person>/keys", KeysView.as_view()),
    path("people/<str:person>/keys/<uuid:key_id>", KeyView.as_view()),
    path("people/<str:person>/keys/<uuid:key_id>/rotate", RotateView.as_view()),
    path("people/<str:person>/sign-out", SignOutView.as_view()),
    path("people/<str:person>/two-factor", TwoFactorView.as_view()),
]
