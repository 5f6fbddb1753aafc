from django.contrib import admin

from apps.core.admin import ReadOnlyAdmin
from apps.sync.models import Conflict, Entry, Peer, Sync


@admin.register(Peer)
class PeerAdmin(ReadOnlyAdmin):
    list_display = ["name", "url", "mode", "every_minutes", "heard_at", "created_by"]
    list_filter = ["mode"]
    search_fields = ["name", "=public_key"]


@admin.register(Sync)
class SyncAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "peer", "kind", "mode", "status", "error_code", "requested_by"]
    list_filter = ["status", "kind"]
    search_fields = ["=peer__name"]


@admin.register(Entry)
class EntryAdmin(ReadOnlyAdmin):
    list_display = ["namespace", "name", "unit_id", "revision", "position"]
    search_fields = ["=name", "=unit_id"]


@admin.register(Conflict)
class ConflictAdmin(ReadOnlyAdmin):
    list_display = ["entry", "peer", "reason", "created_at"]
    list_filter = ["reason"]
    search_fields = ["=entry__name"]
    exclude = ["change"]
