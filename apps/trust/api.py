from typing import Any

from django.urls import path

from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import present
from apps.trust import selectors, services
from apps.trust.serializers import LevelInput, StandingQuery, TrustOutput


class TrustView(View):
    @route("trust.get", who=Role.VIEWER, query=StandingQuery, returns=TrustOutput)
    def get(self, caller: Caller, agent_id: str, **which: str) -> Any:
        """An agent's score, factors and level, for one owner and task type."""
        return present(TrustOutput, selectors.summary(selectors.named(caller, agent_id, **which)))

    @route("trust.set_level", who=Role.ADMIN, body=LevelInput, returns=TrustOutput)
    def put(self, caller: Caller, **setting: str) -> Any:
        """Set the level by hand, for one owner and task type."""
        return present(TrustOutput, selectors.summary(services.set_level(actor=caller, **setting)))


urlpatterns = [path("trust/<str:agent_id>", TrustView.as_view())]
