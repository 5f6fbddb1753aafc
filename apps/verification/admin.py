from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.urls import reverse

from apps.core.admin import ReadOnlyAdmin, ReadOnlyInline, json_display
from apps.verification import services
from apps.verification.models import Opinion, Review


class OpinionInline(ReadOnlyInline):
    model = Opinion
    fields = ["reviewer", "approves", "comment", "created_at"]


@admin.register(Review)
class ReviewAdmin(ReadOnlyAdmin):
    list_display = ["version", "level", "status", "score", "requested_by", "created_at"]
    list_filter = ["level", "status"]
    search_fields = ["version__unit__id", "version__unit__name", "requested_by", "verified_by"]
    exclude = ["terms", "result"]
    readonly_fields = ["shown_terms", "shown_result"]
    shown_terms, shown_result = json_display("terms"), json_display("result")
    inlines = [OpinionInline]
    actions = ["cancel"]

    def view_on_site(self, review: Review) -> str:
        page = reverse("unit-reviews", args=[review.version.unit_id])
        return f"{page}?version={review.version_id}"

    @admin.action(description="Cancel")
    def cancel(self, request: Any, reviews: QuerySet[Review]) -> None:
        self.apply(request, reviews, lambda actor, r: services.cancel(actor=actor, review_id=r.pk))
