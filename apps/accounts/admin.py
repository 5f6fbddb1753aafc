from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.urls import reverse

from apps.accounts import services
from apps.accounts.models import Group, PersonKey, User
from apps.core.admin import ReadOnlyAdmin


@admin.register(User)
class UserAdmin(ReadOnlyAdmin):
    list_display = ["username", "roles", "is_active", "last_login"]
    list_filter = ["is_active", "groups"]
    search_fields = ["username"]
    exclude = ["password"]
    actions = ["deactivate", "activate"]

    def view_on_site(self, user: User) -> str:
        return reverse("person", args=[user.username])

    @admin.action(description="Deactivate")
    def deactivate(self, request: Any, users: QuerySet[User]) -> None:
        self._set_active(request, users, False)

    @admin.action(description="Activate")
    def activate(self, request: Any, users: QuerySet[User]) -> None:
        self._set_active(request, users, True)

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


@admin.register(PersonKey)
class PersonKeyAdmin(ReadOnlyAdmin):
    list_display = ["hint", "user", "name", "last_used_at", "expires_at", "revoked_at"]
    search_fields = ["hint", "name", "user__username"]
    exclude = ["digest"]
    actions = ["revoke"]

    @admin.action(description="Revoke")
    def revoke(self, request: Any, keys: QuerySet[PersonKey]) -> None:
        self.apply(
            request,
            keys,
            lambda actor, key: services.revoke_key(
                actor=actor, person=key.user.username, key_id=key.pk
            ),
        )
