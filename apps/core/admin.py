"""The base of every admin page: it shows state, and changes it only through services."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.auth.models import Group
from django.core.exceptions import BadRequest, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from unfold.admin import ModelAdmin, TabularInline

from apps.core.access import Caller
from apps.core.errors import HubError

# Roles and the hub's own groups take the place of Django's permission groups.
admin.site.unregister(Group)

_FILTER_LOOKUPS = frozenset({"exact", "isnull", "isempty", "gte", "lt"})


class _ReadOnly:
    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ReadOnlyInline(_ReadOnly, TabularInline):  # type: ignore[misc]
    extra = 0
    show_change_link = True


class ReadOnlyAdmin(_ReadOnly, ModelAdmin):  # type: ignore[misc]
    show_full_result_count = False

    def lookup_allowed(self, lookup: str, value: Any, request: Any = None) -> bool:
        """Only the page's own filters. Django takes any field, which spells out a hidden one."""
        name, *rest = lookup.split("__")
        if name not in [each if isinstance(each, str) else each[0] for each in self.list_filter]:
            return False
        related = self.opts.get_field(name).related_model
        return set(rest) <= _FILTER_LOOKUPS | ({related._meta.pk.name} if related else set())

    def response_action(self, request: HttpRequest, queryset: QuerySet[Any]) -> Any:
        try:
            for chosen in request.POST.getlist(ACTION_CHECKBOX_NAME):
                self.opts.pk.run_validators(self.opts.pk.to_python(chosen))
        except ValidationError:
            raise BadRequest from None
        return super().response_action(request, queryset)

    def apply(
        self, request: Any, rows: Iterable[Any], service: Callable[[Caller, Any], object]
    ) -> None:
        """Call a service for each selected row, and report the ones it refuses."""
        done = 0
        for row in rows:
            try:
                service(request.user.as_caller(), row)
                done += 1
            except HubError as error:
                self.message_user(request, f"{row}: {error.message}", messages.ERROR)
        if done:
            self.message_user(request, f"Done for {done}.", messages.SUCCESS)


def json_display(field: str) -> Any:
    """An admin column that shows a JSON field indented."""

    @admin.display(description=field.replace("_", " "))
    def show(self: Any, row: Any) -> str:
        text = json.dumps(getattr(row, field), indent=2, ensure_ascii=False)
        return format_html('<pre class="json">{}</pre>', text)

    return show
