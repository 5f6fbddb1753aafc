"""The routes about rules that need past actions, and the stop switch."""

from typing import Any
from uuid import UUID

from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import present
from apps.policy import rules
from apps.runs import replay, suggestions
from apps.runs.api.inputs import PreviewInput, Switch, ThrowInput
from apps.runs.models import Halt
from apps.runs.serializers import HaltsOutput, PreviewOutput, SuggestionsOutput
from apps.runs.services import halts


class PreviewView(View):
    @route("rules.preview", who=Role.ADMIN, body=PreviewInput, returns=PreviewOutput)
    def post(self, caller: Caller, rule_id: UUID | None = None, **rule: Any) -> Any:
        """Replay a rule over past actions without saving it."""
        return present(PreviewOutput, replay.preview(caller, rules.draft(**rule), replaces=rule_id))


class SuggestionsView(View):
    @route("rules.suggestions", who=Role.VIEWER, returns=SuggestionsOutput)
    def get(self, caller: Caller) -> Any:
        """Rules that would cover what people keep approving."""
        return present(SuggestionsOutput, {"suggestions": suggestions.suggest(caller)})


class HaltsView(View):
    @route("halts.list", who=Role.VIEWER, returns=HaltsOutput)
    def get(self, caller: Caller) -> Any:
        """The stop switches that are on."""
        return _thrown()

    @route("halts.throw", who=Role.OPERATOR, body=ThrowInput, returns=HaltsOutput)
    def post(self, caller: Caller, **switch: str) -> Any:
        """Stop every run of an agent or of the hub, and refuse new ones."""
        halts.throw(actor=caller, **switch)
        return _thrown()

    @route("halts.release", who=Role.OPERATOR, query=Switch, returns=HaltsOutput)
    def delete(self, caller: Caller, agent_id: str) -> Any:
        """Let new runs start again."""
        halts.release(actor=caller, agent_id=agent_id)
        return _thrown()


def _thrown() -> dict[str, Any]:
    return present(HaltsOutput, {"halts": Halt.objects.all()})
