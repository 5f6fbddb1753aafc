from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.urls import reverse

from apps.core.admin import ReadOnlyAdmin, ReadOnlyInline, json_display
from apps.wisunits import services
from apps.wisunits.models import Edge, Migration, Namespace, Rating, Unit, Version


@admin.register(Namespace)
class NamespaceAdmin(ReadOnlyAdmin):
    list_display = ["name", "is_public", "readers", "writers", "required_reviews", "created_by"]
    search_fields = ["name"]


class VersionInline(ReadOnlyInline):
    model = Version
    fields = ["number", "state", "author", "created_at", "note"]


@admin.register(Unit)
class UnitAdmin(ReadOnlyAdmin):
    list_display = ["id", "name", "namespace", "status", "version", "is_skill", "updated_at"]
    list_filter = ["status", "is_skill", "namespace", "domain"]
    ordering = ["-updated_at"]
    search_fields = ["id", "name", "title"]
    inlines = [VersionInline]
    actions = ["remove", "restore"]

    def view_on_site(self, unit: Unit) -> str:
        return reverse("unit", args=[unit.pk])

    @admin.action(description="Delete, keeping their versions")
    def remove(self, request: Any, units: QuerySet[Unit]) -> None:
        self.apply(request, units, lambda actor, unit: services.delete(actor=actor, ref=unit.pk))

    @admin.action(description="Restore")
    def restore(self, request: Any, units: QuerySet[Unit]) -> None:
        self.apply(request, units, lambda actor, unit: services.restore(actor=actor, ref=unit.pk))


@admin.register(Version)
class VersionAdmin(ReadOnlyAdmin):
    list_display = ["unit", "number", "state", "author", "created_at", "signed_at"]
    list_filter = ["state", "author_type"]
    search_fields = ["unit__id", "unit__name", "author", "digest", "audit_hash"]
    exclude = ["document", "files"]
    readonly_fields = ["shown_document", "shown_files"]
    shown_document, shown_files = json_display("document"), json_display("files")


@admin.register(Edge)
class EdgeAdmin(ReadOnlyAdmin):
    list_display = ["source", "type", "target", "weight", "origin"]
    list_filter = ["origin"]
    search_fields = ["source__id", "target", "type"]


@admin.register(Rating)
class RatingAdmin(ReadOnlyAdmin):
    list_display = ["version", "score", "rater", "created_at"]
    list_filter = ["score", "rater_type"]
    search_fields = ["version__unit__id", "rater"]


@admin.register(Migration)
class MigrationAdmin(ReadOnlyAdmin):
    list_display = ["unit", "type", "direction", "compatibility", "created_by", "created_at"]
    list_filter = ["type", "direction"]
    search_fields = ["unit__id", "unit__name"]
