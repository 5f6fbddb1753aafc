from django.contrib import admin

from apps.core.admin import ReadOnlyAdmin
from apps.monitoring.models import Process, Sample, Series


@admin.register(Process)
class ProcessAdmin(ReadOnlyAdmin):
    list_display = ["host", "pid", "duty", "state", "version", "started_at", "seen_at"]
    list_filter = ["duty"]
    search_fields = ["host"]


@admin.register(Series)
class SeriesAdmin(ReadOnlyAdmin):
    list_display = ["name", "agent", "type", "labels", "value", "count", "reported_at"]
    list_filter = ["type"]
    search_fields = ["name", "agent__id"]


@admin.register(Sample)
class SampleAdmin(ReadOnlyAdmin):
    list_display = ["series", "value", "reported_at"]
    search_fields = ["series__name", "series__agent__id"]
