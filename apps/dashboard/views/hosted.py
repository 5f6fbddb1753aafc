import shlex

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.core.serializers import parse
from apps.dashboard.pages import done, filled, lines, page, render, stay
from apps.inference import chat
from apps.runner import hosting, selectors, services
from apps.runner.serializers import McpServerInput

_RECENT = 10


@page()
def hosted(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    overview, agent = selectors.overview(caller), hosting.agent()
    return render(
        request,
        caller,
        "hosted/hosted.html",
        hosted=overview,
        has_model=chat.is_set(),
        agent=agent,
        unverified=agent.tools.filter(verified_at=None).count() if agent else 0,
        checkpoints=selectors.checkpoints(caller).order_by("-run__created_at")[:_RECENT],
        servers=services.listed(caller) if caller.has(Role.ADMIN) else [],
    )


@page(Role.ADMIN, methods="POST")
def put_server(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    form = filled(request.POST, "name", "address", "secrets")
    address, secrets = form.get("address", "").strip(), form.get("secrets", "")
    if address.lower().startswith(("http://", "https://")):
        given = {"url": address, "headers": _pairs(secrets, ":")}
    else:
        given = {"command": _words(address), "env": _pairs(secrets, "=")}
    server = services.put(actor=caller, name=form.get("name", ""), **parse(McpServerInput, given))
    return done(request, reverse("hosted"), _("Saved %(name)s.") % {"name": server})


@page(Role.ADMIN, methods="POST")
def refresh_server(request: HttpRequest, caller: Caller, server: str) -> HttpResponseBase:
    services.refresh(actor=caller, name=server)
    return stay(request, reverse("hosted"))


@page(Role.ADMIN, methods="POST")
def remove_server(request: HttpRequest, caller: Caller, server: str) -> HttpResponseBase:
    services.remove(actor=caller, name=server)
    return stay(request, reverse("hosted"))


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        raise Invalid(_("The command has a quote that is not closed.")) from None


def _pairs(text: str, between: str) -> dict[str, str]:
    pairs = [line.partition(between) for line in lines(text)]
    if not all(found for _name, found, _value in pairs):
        raise Invalid(_("Write each secret as NAME=value for a command, or Name: value for a URL."))
    return {name.strip(): value.strip() for name, _found, value in pairs}


urlpatterns = [
    path("hosted-agent", hosted, name="hosted"),
    path("hosted-agent/servers", put_server, name="mcp-server-put"),
    path("hosted-agent/servers/<server>/refresh", refresh_server, name="mcp-server-refresh"),
    path("hosted-agent/servers/<server>/remove", remove_server, name="mcp-server-remove"),
]
