from django.contrib import admin

from apps.audit.models import Event
from apps.core.admin import ReadOnlyAdmin, json_display


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["position", "created_at", "kind", "actor", "subject_type", "agent_id"]
    list_display_links = ["created_at"]
    list_filter = ["actor_type", "subject_type", "created_at"]
    search_fields = ["=kind", "=actor", "=agent_id", "=subject_id"]
    exclude = ["data"]
    readonly_fields = ["shown_data"]
    shown_data = json_display("data")
