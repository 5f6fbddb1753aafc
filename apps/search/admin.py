from django.contrib import admin

from apps.core.admin import ReadOnlyAdmin
from apps.search.models import Entry, Pair, Segment, Vector


@admin.register(Pair)
class PairAdmin(ReadOnlyAdmin):
    list_display = ["older", "newer", "kind", "similarity", "is_template", "dismissed_by"]
    list_filter = ["kind", "is_template"]
    search_fields = ["older__name", "newer__name"]


@admin.register(Entry)
class EntryAdmin(ReadOnlyAdmin):
    list_display = ["number", "unit"]
    search_fields = ["unit__id", "unit__name"]


@admin.register(Segment)
class SegmentAdmin(ReadOnlyAdmin):
    list_display = ["first", "last", "entries", "alive", "postings"]


@admin.register(Vector)
class VectorAdmin(ReadOnlyAdmin):
    list_display = ["entry", "model"]
