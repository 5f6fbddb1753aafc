from django.contrib import admin

from apps.backups.models import Backup, Restore
from apps.core.admin import ReadOnlyAdmin


@admin.register(Backup)
class BackupAdmin(ReadOnlyAdmin):
    list_display = ["file_name", "created_at", "size", "rows", "files", "version", "database"]
    search_fields = ["file_name", "sha256"]


@admin.register(Restore)
class RestoreAdmin(ReadOnlyAdmin):
    list_display = ["backup", "created_at", "resumed_by", "settled_at"]
