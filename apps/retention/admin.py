from django.contrib import admin

from apps.core.admin import ReadOnlyAdmin
from apps.retention.models import Erasure


@admin.register(Erasure)
class ErasureAdmin(ReadOnlyAdmin):
    list_display = ["scope", "target", "requested_by", "skipped", "created_at", "finished_at"]
    list_filter = ["scope"]
    search_fields = ["=target", "=requested_by"]
    exclude = ["signature", "progress"]
