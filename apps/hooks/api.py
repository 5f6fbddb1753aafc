from typing import Any

from django.urls import path

from apps.core.access import AGENT, Caller
from apps.core.api import View, route
from apps.core.serializers import WaitQuery, present
from apps.core.waiting import Answer
from apps.hooks import services
from apps.hooks.serializers import HookInput, HookOutput


class ClaudeCodeView(View):
    @route("hooks.claude_code", who=AGENT, query=WaitQuery, body=HookInput, returns=HookOutput)
    def post(self, caller: Caller, **request: Any) -> Any:
        """Answer one of Claude Code's hook events."""
        reply = services.handle(actor=caller, **request)
        return Answer(present(HookOutput, reply), reply.hold)


urlpatterns = [path("hooks/claude-code", ClaudeCodeView.as_view())]
