"""The hosted agent's own row, and its tools as the gate knows them."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from apps.accounts.models import User
from apps.agents import hooks, tools, types
from apps.agents import selectors as agents
from apps.agents.models import Agent
from apps.agents.services import record
from apps.core import db
from apps.core.access import SYSTEM, Caller, Role
from apps.core.errors import Invalid
from apps.inference import chat
from apps.runner import built_in

TYPE = "hosted"
ID = "hosted-agent"
# It has no key: only the hub's own code acts as it.
CALLER = Caller("agent", ID)

_CAPACITY = 8


def agent() -> Agent | None:
    return Agent.objects.filter(pk=ID, type=TYPE).first()


def obstacle() -> str:
    """Why there is no hosted agent, or nothing if there is one. It is made when first needed."""
    if not chat.is_set():
        return chat.advice()
    if agent() or _make():
        return ""
    if Agent.objects.filter(pk=ID).exists():
        return _("The hosted agent needs the id %(id)s, which another agent has.") % {"id": ID}
    return _("The hosted agent needs an admin as its owner.")


def check_type(type_id: str) -> None:
    """A task that nothing could ever take is refused with the cause."""
    if type_id == TYPE and (cause := obstacle()):
        others = Agent.objects.filter(type=TYPE, is_active=True).exclude(pk=ID)
        if not others.exists():
            raise Invalid(cause, code="no_model")


def announce_built_in() -> None:
    """The hub vouches for its own tools. If a person has taken that back, it stays so."""
    with db.atomic():
        hosted = agents.locked_agent(SYSTEM, ID)
        before = dict(hosted.tools.values_list("name", "fingerprint"))
        announced = tools.announce(actor=SYSTEM, agent_id=ID, definitions=built_in.DEFINITIONS)
        if new := [tool.name for tool in announced if before.get(tool.name) != tool.fingerprint]:
            tools.verify(actor=SYSTEM, agent_id=ID, names=new)


def withdraw(names: Collection[str], actor: Caller) -> None:
    """Forget these tools, and with them their verification."""
    if names and agent():
        hosted = agents.locked_agent(SYSTEM, ID)
        hosted.tools.filter(name__in=names).delete()
        record("tools.withdrawn", hosted, actor, tools=sorted(names))
        for hook in hooks.unverified_tools_changed:
            hook(hosted, actor)


@db.atomic()
def _make() -> bool:
    people = User.objects.filter(is_active=True).order_by("pk")
    owner = next((user for user in people.iterator() if Role.ADMIN in user.roles), None)
    if owner is None:
        return False
    fields = {"name": "Hosted agent", "type": TYPE, "max_concurrent_tasks": _CAPACITY}
    types.admit(Agent(pk=ID, type=TYPE))
    hosted, is_new = Agent.objects.get_or_create(pk=ID, defaults=fields | {"owner": owner})
    if is_new:
        record("agent.registered", hosted, SYSTEM, **fields)
        announce_built_in()
    return hosted.type == TYPE
