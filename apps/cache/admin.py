from django.contrib import admin

from apps.cache.models import Entry
from apps.core.admin import ReadOnlyAdmin


@admin.register(Entry)
class EntryAdmin(ReadOnlyAdmin):
    """Who holds how much. Keys and values are their callers' own, and are not here."""

    list_display = ["owner", "levels", "size", "refreshes", "expires_at"]
    list_filter = ["refreshes"]
    search_fields = ["owner__name"]
