from typing import Any
from uuid import UUID

from django.urls import path

from apps.approvals import decisions, selectors
from apps.approvals import serializers as shapes
from apps.approvals.models import Status
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.errors import HubError
from apps.core.serializers import history_of, paginate, paginate_history


class ApprovalsView(View):
    @route(
        "approvals.list",
        who=Role.VIEWER,
        query=shapes.ApprovalQuery,
        returns=history_of(shapes.ApprovalOutput),
    )
    def get(self, caller: Caller, limit: int, offset: int, **filters: Any) -> Any:
        """Approvals, newest first."""
        rows, show = selectors.listed(caller, **filters), shapes.present_approvals
        if filters.get("status") == Status.PENDING:
            # Open requests do not pile up, and their number is worth knowing.
            return paginate(rows, show, limit=limit, offset=offset) | {"total_capped": False}
        return paginate_history(rows, show, limit=limit, offset=offset)


class ApprovalView(View):
    @route("approvals.get", who=Role.VIEWER, returns=shapes.ApprovalOutput)
    def get(self, caller: Caller, approval_id: UUID) -> Any:
        """One approval."""
        return shapes.present_approvals([db.find(selectors.approvals(caller), pk=approval_id)])[0]


class DecisionView(View):
    # The role depends on the request, so the service checks it.
    @route(
        "approvals.decide",
        who=Role.VIEWER,
        body=shapes.DecisionInput,
        returns=shapes.ApprovalOutput,
    )
    def post(self, caller: Caller, **decision: Any) -> Any:
        """Approve, reject or modify. Needs the role that the approval's `audience` names."""
        return shapes.present_approvals([decisions.decide(actor=caller, **decision)])[0]


class DecisionsView(View):
    @route(
        "approvals.decide_many",
        who=Role.VIEWER,
        body=shapes.DecisionsInput,
        returns=shapes.DecisionsOutput,
    )
    def post(self, caller: Caller, approvals: list[dict[str, Any]], **answer: str) -> Any:
        """Give one answer to several approvals. Each succeeds or fails by itself."""
        seen = [(item["approval_id"], item["revision"]) for item in approvals]
        results = decisions.decide_many(actor=caller, approvals=seen, **answer)
        return {
            "results": [
                {"approval_id": str(approval_id), "status": None, "error": result.as_dict()}
                if isinstance(result, HubError)
                else {"approval_id": str(approval_id), "status": result.status, "error": None}
                for approval_id, result in results.items()
            ]
        }


urlpatterns = [
    path("approvals", ApprovalsView.as_view()),
    path("approvals/decisions", DecisionsView.as_view()),
    path("approvals/<uuid:approval_id>", ApprovalView.as_view()),
    path("approvals/<uuid:approval_id>/decision", DecisionView.as_view()),
]
