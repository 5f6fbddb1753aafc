from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from apps.accounts import services, tokens, two_factor
from apps.accounts.models import Group, Identity, PersonKey, Token, User
from apps.core.access import Caller
from apps.core.admin import ReadOnlyAdmin


@admin.register(User)
class UserAdmin(ReadOnlyAdmin):
    list_display = ["username", "roles", "is_active", "has_two_factor", "issuer", "last_login"]
    list_select_related = ["identity", "second_factor"]
    list_filter = ["is_active", "groups"]
    search_fields = ["username"]
    exclude = ["password"]
    actions = ["deactivate", "activate", "sign_out", "reset_two_factor"]

    def view_on_site(self, user: User) -> str:
        return reverse("person", args=[user.username])

    @admin.action(description="Deactivate")
    def deactivate(self, request: Any, users: QuerySet[User]) -> None:
        self._set_active(request, users, False)

    @admin.action(description="Activate")
    def activate(self, request: Any, users: QuerySet[User]) -> None:
        self._set_active(request, users, True)

    @admin.action(description="End their sessions and tokens")
    def sign_out(self, request: Any, users: QuerySet[User]) -> None:
        self.apply(
            request,
            users,
            lambda actor, user: services.sign_out_everywhere(actor=actor, name=user.username),
        )

    @admin.action(description="Reset two-factor sign-in")
    def reset_two_factor(self, request: Any, users: QuerySet[User]) -> None:
        self.apply(
            request, users, lambda actor, user: two_factor.reset(actor=actor, name=user.username)
        )

    def _set_active(self, request: Any, users: QuerySet[User], active: bool) -> None:
        self.apply(
            request,
            users,
            lambda actor, user: services.change_person(
                actor=actor, name=user.username, is_active=active
            ),
        )


@admin.register(Group)
class GroupAdmin(ReadOnlyAdmin):
    list_display = ["name", "member_names"]
    readonly_fields = ["member_names"]
    search_fields = ["name"]

    @admin.display(description="members")
    def member_names(self, group: Group) -> str:
        return ", ".join(user.username for user in group.members.all())


@admin.register(Identity)
class IdentityAdmin(ReadOnlyAdmin):
    list_display = ["user", "issuer", "subject"]
    search_fields = ["user__username", "subject"]


class KeyAdmin(ReadOnlyAdmin):
    """For people's keys and agents'."""

    exclude = ["digest"]
    actions = ["rotate", "revoke"]

    def rotate_one(self, actor: Caller, key: Any) -> str:
        raise NotImplementedError

    def revoke_one(self, actor: Caller, key: Any) -> None:
        raise NotImplementedError

    @admin.action(description="Rotate, with a day's overlap")
    def rotate(self, request: Any, keys: QuerySet[Any]) -> HttpResponse | None:
        rotated: list[tuple[Any, str]] = []
        self.apply(
            request, keys, lambda actor, key: rotated.append((key, self.rotate_one(actor, key)))
        )
        # On a page of their own, since a message would be kept in a cookie.
        return render(request, "people/rotated.html", {"rotated": rotated}) if rotated else None

    @admin.action(description="Revoke")
    def revoke(self, request: Any, keys: QuerySet[Any]) -> None:
        self.apply(request, keys, self.revoke_one)


@admin.register(PersonKey)
class PersonKeyAdmin(KeyAdmin):
    list_display = ["hint", "user", "name", "scopes", "last_used_at", "expires_at", "revoked_at"]
    search_fields = ["hint", "name", "user__username"]

    def rotate_one(self, actor: Caller, key: PersonKey) -> str:
        return services.rotate_key(actor=actor, person=key.user.username, key_id=key.pk)[1]

    def revoke_one(self, actor: Caller, key: PersonKey) -> None:
        services.revoke_key(actor=actor, person=key.user.username, key_id=key.pk)


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    list_display = ["holder", "holder_type", "scopes", "created_at", "expires_at", "revoked_at"]
    search_fields = ["holder"]
    exclude = ["digest", "refresh_digest", "key_digest", "stamp"]
    actions = ["revoke"]

    @admin.action(description="Revoke")
    def revoke(self, request: Any, rows: QuerySet[Token]) -> None:
        self.apply(request, rows, lambda actor, row: tokens.revoke(actor=actor, token_id=row.pk))
