from django.contrib import admin
from django.urls import reverse

from apps.core.admin import ReadOnlyAdmin, json_display
from apps.generation.models import Generation


@admin.register(Generation)
class GenerationAdmin(ReadOnlyAdmin):
    list_display = ["id", "status", "kind", "requester", "model", "error_code", "created_at"]
    list_filter = ["status", "kind"]
    search_fields = ["requester", "prompt"]
    exclude = ["context", "examples"]
    readonly_fields = ["shown_context", "shown_examples"]
    shown_context = json_display("context")
    shown_examples = json_display("examples")

    def view_on_site(self, generation: Generation) -> str:
        return reverse("generation", args=[generation.pk])
