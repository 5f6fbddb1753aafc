from typing import Any

from django.urls import path

from apps.budgets import selectors, services
from apps.budgets.models import Budget
from apps.budgets.serializers import BudgetInput, BudgetOutput
from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, paginate, present


def _shown(budget: Budget) -> dict[str, Any]:
    return present(BudgetOutput, selectors.use_of(budget))


class BudgetsView(View):
    @route("budgets.list", who=Role.VIEWER, query=PageQuery, returns=page_of(BudgetOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """Every budget, of agents and of owners."""
        rows = selectors.budgets(caller).prefetch_related("days")
        return paginate(rows, lambda found: list(map(_shown, found)), **page)


class AgentBudgetView(View):
    @route("agents.budget", who=(Role.VIEWER, AGENT), returns=BudgetOutput)
    def get(self, caller: Caller, **whose: str) -> Any:
        """The budget of an agent, and what is left of it today."""
        return _shown(selectors.budget(caller, **whose))

    @route("agents.set_budget", who=Role.ADMIN, body=BudgetInput, returns=BudgetOutput)
    def put(self, caller: Caller, **terms: Any) -> Any:
        """Cap what an agent may spend in a day."""
        return _shown(services.set_budget(actor=caller, **terms))

    @route("agents.remove_budget", who=Role.ADMIN, returns=BudgetOutput)
    def delete(self, caller: Caller, **whose: str) -> Any:
        """Lift the cap."""
        return _shown(services.remove_budget(actor=caller, **whose))


class OwnerBudgetView(View):
    @route("people.budget", who=Role.VIEWER, returns=BudgetOutput)
    def get(self, caller: Caller, **whose: str) -> Any:
        """The budget of a person's runs, and what is left of it today."""
        return _shown(selectors.budget(caller, **whose))

    @route("people.set_budget", who=Role.ADMIN, body=BudgetInput, returns=BudgetOutput)
    def put(self, caller: Caller, **terms: Any) -> Any:
        """Cap what a person's runs may spend in a day."""
        return _shown(services.set_budget(actor=caller, **terms))

    @route("people.remove_budget", who=Role.ADMIN, returns=BudgetOutput)
    def delete(self, caller: Caller, **whose: str) -> Any:
        """Lift the cap."""
        return _shown(services.remove_budget(actor=caller, **whose))


urlpatterns = [
    path("budgets", BudgetsView.as_view()),
    path("agents/<str:agent_id>/budget", AgentBudgetView.as_view()),
    path("people/<str:person>/budget", OwnerBudgetView.as_view()),
]
