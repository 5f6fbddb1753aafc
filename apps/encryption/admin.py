from django.contrib import admin

from apps.core.admin import ReadOnlyAdmin
from apps.encryption.models import DataKey


@admin.register(DataKey)
class DataKeyAdmin(ReadOnlyAdmin):
    list_display = ["number", "created_by", "created_at", "finished_at", "retired_at", "is_lost"]
    exclude = ["wrapped", "place", "step"]
