from django.contrib import admin

from apps.core.admin import ReadOnlyAdmin
from apps.domains.models import Access, Domain


@admin.register(Domain)
class DomainAdmin(ReadOnlyAdmin):
    list_display = ["name", "enabled", "group", "list_file", "changed_by", "changed_at"]
    exclude = ["listed_names"]


@admin.register(Access)
class AccessAdmin(ReadOnlyAdmin):
    list_display = ["pack", "person", "action_id", "created_at", "expires_at"]
    list_filter = ["pack"]
    search_fields = ["=person"]
