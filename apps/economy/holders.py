"""The people and agents behind accounts."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from apps.accounts.models import User
from apps.agents.models import Agent
from apps.core import payloads
from apps.core.access import Caller
from apps.economy import errors


@dataclass(frozen=True)
class Holder:
    account: str
    # The person who answers for it: themselves, or an agent's owner.
    person: str
    is_active: bool
    agent: Agent | None = None

    def is_run_by(self, caller: Caller) -> bool:
        return account_of(caller) in (self.account, f"person:{self.person}")


def account_of(caller: Caller) -> str:
    return f"{caller.type}:{caller.name}"


def spelled_out(account: str) -> str:
    """A bare name is a person's."""
    return account if ":" in account else f"person:{account}"


def look_up(account: str) -> Holder | None:
    kind, _colon, name = (account := spelled_out(account)).partition(":")
    if kind == "person" and (person := User.objects.filter(username=name).first()):
        return Holder(account, name, person.is_active)
    if kind == "agent" and (agent := Agent.objects.select_related("owner").filter(pk=name).first()):
        return Holder(account, agent.owner.username, agent.is_active, agent)
    return None


def named(account: str) -> Holder:
    if holder := look_up(account):
        return holder
    raise no_such(account)


def no_such(account: str) -> errors.NoAccount:
    message = _("There is no account %(name)s. Give a person's name, or agent:ID.")
    return errors.NoAccount(message % {"name": payloads.shorten(account, 160)})
