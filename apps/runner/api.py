from typing import Any

from django.urls import path

from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page
from apps.runner import selectors, services
from apps.runner.serializers import HostedAgentOutput, McpServerInput, McpServerOutput


class HostedAgentView(View):
    @route("hosted.get", who=Role.VIEWER, returns=HostedAgentOutput)
    def get(self, caller: Caller) -> Any:
        """The hosted agent's model and caps, or what it still needs."""
        return present(HostedAgentOutput, selectors.overview(caller))


class ServersView(View):
    @route("mcp_servers.list", who=Role.ADMIN, query=PageQuery, returns=page_of(McpServerOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """The hosted agent's MCP servers."""
        return present_page(McpServerOutput, services.listed(caller), **page)


class ServerView(View):
    @route("mcp_servers.put", who=Role.ADMIN, body=McpServerInput, returns=McpServerOutput)
    def put(self, caller: Caller, server: str, **fields: Any) -> Any:
        """Add a server, or replace it. Its tools are read in the background."""
        return present(McpServerOutput, services.put(actor=caller, name=server, **fields))

    @route("mcp_servers.remove", who=Role.ADMIN, returns=McpServerOutput)
    def delete(self, caller: Caller, server: str) -> Any:
        """Remove a server, its secrets and its tools."""
        return present(McpServerOutput, services.remove(actor=caller, name=server))


class RefreshView(View):
    @route("mcp_servers.refresh", who=Role.ADMIN, returns=McpServerOutput)
    def post(self, caller: Caller, server: str) -> Any:
        """Read a server's tools again."""
        return present(McpServerOutput, services.refresh(actor=caller, name=server))


urlpatterns = [
    path("hosted-agent", HostedAgentView.as_view()),
    path("mcp-servers", ServersView.as_view()),
    path("mcp-servers/<str:server>", ServerView.as_view()),
    path("mcp-servers/<str:server>/refresh", RefreshView.as_view()),
]
