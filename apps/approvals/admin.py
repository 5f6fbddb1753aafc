from django.contrib import admin
from django.urls import reverse

from apps.approvals.models import Approval, Vote
from apps.core.admin import ReadOnlyAdmin, ReadOnlyInline


class VoteInline(ReadOnlyInline):
    model = Vote


@admin.register(Approval)
class ApprovalAdmin(ReadOnlyAdmin):
    """Deciding is left to the inbox, where a person sees the revision that they answer."""

    list_display = ["title", "kind", "agent", "status", "priority", "deadline", "decided_by"]
    list_filter = ["status", "kind", "priority", "audience", "escalated"]
    search_fields = ["title", "=agent__id", "=decided_by"]
    inlines = [VoteInline]
    exclude = ["sealed_comment"]

    def view_on_site(self, approval: Approval) -> str:
        return reverse("request", args=[approval.pk])
