from typing import Any
from uuid import UUID

from django.urls import path

from apps.accounts.serializers import KeyInput, KeyOutput, KeyRotationInput, NewKeyOutput
from apps.agents import selectors, services, types
from apps.agents import serializers as shapes
from apps.agents import tools as tool_services
from apps.agents.models import AgentType
from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page


class RegisterView(View):
    @route(
        "agents.register",
        who=Role.OPERATOR,
        body=shapes.AgentInput,
        returns=shapes.NewAgentOutput,
        status=201,
    )
    def post(self, caller: Caller, **fields: Any) -> Any:
        """Register an agent and issue its first key."""
        agent, key = services.register(actor=caller, **fields)
        return present(shapes.AgentOutput, agent) | {"key": key}


class AgentsView(View):
    @route("agents.list", who=Role.VIEWER, query=PageQuery, returns=page_of(shapes.AgentOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """Every agent."""
        return present_page(shapes.AgentOutput, selectors.agents(caller), **page)


class AgentView(View):
    @route("agents.get", who=(Role.VIEWER, AGENT), returns=shapes.AgentOutput)
    def get(self, caller: Caller, agent_id: str) -> Any:
        """One agent."""
        return present(shapes.AgentOutput, selectors.agent(caller, agent_id))

    @route("agents.change", who=Role.OPERATOR, body=shapes.AgentChange, returns=shapes.AgentOutput)
    def patch(self, caller: Caller, agent_id: str, **fields: Any) -> Any:
        """Change an agent. Deactivating it stops its runs and refuses its keys."""
        agent = services.change(actor=caller, agent_id=agent_id, **fields)
        return present(shapes.AgentOutput, agent)


class ToolsView(View):
    @route(
        "tools.list", who=(Role.VIEWER, AGENT), query=PageQuery, returns=page_of(shapes.ToolOutput)
    )
    def get(self, caller: Caller, agent_id: str, **page: int) -> Any:
        """An agent's tools."""
        tools = selectors.agent(caller, agent_id).tools.all()
        return present_page(shapes.ToolOutput, tools, **page)

    @route(
        "tools.announce",
        who=(AGENT, Role.OPERATOR),
        body=shapes.ToolsInput,
        returns=shapes.ToolsOutput,
    )
    def put(self, caller: Caller, agent_id: str, tools: list[dict[str, Any]]) -> Any:
        """Add or update tools by name."""
        announced = tool_services.announce(actor=caller, agent_id=agent_id, definitions=tools)
        return present(shapes.ToolsOutput, {"tools": announced})


class VerifyView(View):
    @route("tools.verify", who=Role.OPERATOR, body=shapes.VerifyInput, returns=shapes.ToolsOutput)
    def post(self, caller: Caller, agent_id: str, **review: Any) -> Any:
        """Verify tools, so that their annotations count."""
        verified = tool_services.verify(actor=caller, agent_id=agent_id, **review)
        return present(shapes.ToolsOutput, {"tools": verified})


class UnverifyView(View):
    @route(
        "tools.unverify", who=Role.OPERATOR, body=shapes.UnverifyInput, returns=shapes.ToolsOutput
    )
    def post(self, caller: Caller, agent_id: str, names: list[str]) -> Any:
        """Take a verification back."""
        tools = tool_services.unverify(actor=caller, agent_id=agent_id, names=names)
        return present(shapes.ToolsOutput, {"tools": tools})


class AuthoriseView(View):
    @route("tools.authorise", who=Role.ADMIN, body=shapes.AuthoriseInput, returns=shapes.ToolOutput)
    def post(self, caller: Caller, agent_id: str, name: str, classes: list[str]) -> Any:
        """Set which classes of a destructive tool may run alone at level `auto`."""
        tool = tool_services.authorise(actor=caller, agent_id=agent_id, name=name, classes=classes)
        return present(shapes.ToolOutput, tool)


class KeysView(View):
    @route("agents.keys", who=Role.OPERATOR, query=PageQuery, returns=page_of(KeyOutput))
    def get(self, caller: Caller, agent_id: str, **page: int) -> Any:
        """An agent's keys."""
        return present_page(KeyOutput, selectors.keys_of(caller, agent_id), **page)

    @route("agents.issue_key", who=Role.OPERATOR, body=KeyInput, returns=NewKeyOutput, status=201)
    def post(self, caller: Caller, agent_id: str, **options: Any) -> Any:
        """Issue another key."""
        key, secret = services.issue_key(actor=caller, agent_id=agent_id, **options)
        return present(KeyOutput, key) | {"key": secret}


class KeyView(View):
    @route("agents.revoke_key", who=Role.OPERATOR, returns=KeyOutput)
    def delete(self, caller: Caller, agent_id: str, key_id: UUID) -> Any:
        """Revoke a key and close its sockets."""
        key = services.revoke_key(actor=caller, agent_id=agent_id, key_id=key_id)
        return present(KeyOutput, key)


class RotateView(View):
    @route(
        "agents.rotate_key",
        who=Role.OPERATOR,
        body=KeyRotationInput,
        returns=NewKeyOutput,
        status=201,
    )
    def post(self, caller: Caller, agent_id: str, **options: Any) -> Any:
        """Replace a key. The old one works until the overlap ends."""
        key, secret = services.rotate_key(actor=caller, agent_id=agent_id, **options)
        return present(KeyOutput, key) | {"key": secret}


class TypesView(View):
    @route(
        "agent_types.list",
        who=Role.VIEWER,
        query=PageQuery,
        returns=page_of(shapes.AgentTypeOutput),
    )
    def get(self, caller: Caller, **page: int) -> Any:
        """Every agent type."""
        return present_page(shapes.AgentTypeOutput, AgentType.objects.all(), **page)

    @route(
        "agent_types.define",
        who=Role.OPERATOR,
        body=shapes.AgentTypeInput,
        returns=shapes.AgentTypeOutput,
        status=201,
    )
    def post(self, caller: Caller, **fields: Any) -> Any:
        """Define a type, so that tasks can queue for it before it has an agent."""
        return present(shapes.AgentTypeOutput, types.define(actor=caller, **fields))


class TypeView(View):
    @route(
        "agent_types.change",
        who=Role.OPERATOR,
        body=shapes.AgentTypeFields,
        returns=shapes.AgentTypeOutput,
    )
    def patch(self, caller: Caller, **fields: Any) -> Any:
        """Describe a type, or change the capabilities that its agents may have."""
        return present(shapes.AgentTypeOutput, types.change(actor=caller, **fields))


urlpatterns = [
    path("agent-types", TypesView.as_view()),
    path("agent-types/<str:type_id>", TypeView.as_view()),
    path("agents", AgentsView.as_view()),
    path("agents/register", RegisterView.as_view()),
    path("agents/<str:agent_id>", AgentView.as_view()),
    path("agents/<str:agent_id>/tools", ToolsView.as_view()),
    path("agents/<str:agent_id>/tools/verify", VerifyView.as_view()),
    path("agents/<str:agent_id>/tools/unverify", UnverifyView.as_view()),
    path("agents/<str:agent_id>/tools/authorise", AuthoriseView.as_view()),
    path("agents/<str:agent_id>/keys", KeysView.as_view()),
    path("agents/<str:agent_id>/keys/<uuid:key_id>", KeyView.as_view()),
    path("agents/<str:agent_id>/keys/<uuid:key_id>/rotate", RotateView.as_view()),
]
