"""Who is calling, and what their roles let them do."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.core import scopes
from apps.core.errors import Forbidden, NotAuthenticated


class Role(models.TextChoices):
    VIEWER = "viewer", gettext_lazy("Viewer")
    OPERATOR = "operator", gettext_lazy("Operator")
    APPROVER = "approver", gettext_lazy("Approver")
    ADMIN = "admin", gettext_lazy("Admin")


AGENT = "agent"


@dataclass(frozen=True)
class Caller:
    type: Literal["person", "agent", "model", "system"]
    name: str
    roles: frozenset[str] = frozenset()
    key_id: str = ""
    expires_at: datetime | None = None
    # With what they imply. None where roles are the only limit.
    scopes: frozenset[str] | None = None
    by_token: bool = False

    @property
    def is_agent(self) -> bool:
        return self.type == "agent"

    def has(self, role: str) -> bool:
        """Every role reads, and an admin does all that people do. Nobody acts as an agent."""
        if role == AGENT or self.is_agent:
            return role == AGENT and self.is_agent
        return bool(self.roles) if role == Role.VIEWER else bool(self.roles & {role, "admin"})

    def require(self, *roles: str, code: str = "") -> None:
        if any(self.has(role) for role in roles):
            return
        if roles == (AGENT,):
            raise Forbidden(_("Only an agent's key may do this."), code=code)
        if self.is_agent:
            raise Forbidden(_("An agent's key may not do this."), code=code)
        names = " / ".join(str(Role(role).label) for role in roles if role != AGENT)
        raise Forbidden(_("This needs the role: %(role)s.") % {"role": names}, code=code)

    def require_scope(self, operation: str) -> None:
        """Every transport asks this, naming the REST operation that does what it is about to."""
        if self.scopes is None or operation in scopes.FOR_EVERY_KEY:
            return
        if (needed := scopes.OF_OPERATION.get(operation)) is None:
            message = _("No scope covers %(operation)s. It needs a key without scopes.")
            raise Forbidden(message % {"operation": operation}, code="insufficient_scope")
        if needed not in self.scopes:
            message = _("This needs a key with the scope %(scope)s.") % {"scope": needed}
            raise Forbidden(message, code="insufficient_scope", details={"scope": needed})


# Sweeps and local commands: whoever runs them already holds the database.
SYSTEM = Caller("system", "system", frozenset({"admin"}))

_key_owners: dict[str, Callable[[str], Caller | None]] = {}


def register_keys(prefix: str, owner_of: Callable[[str], Caller | None]) -> None:
    _key_owners[prefix] = owner_of


def key_in(authorization: str, api_key: str) -> str:
    scheme, _space, token = authorization.strip().partition(" ")
    return (token if scheme.lower() == "bearer" else api_key).strip()


def authenticate(key: str) -> Caller:
    if not key:
        raise NotAuthenticated("Send a key as 'Authorization: Bearer KEY'.")
    owner_of = _key_owners.get(key[:4])
    if owner_of is None or not key.isascii() or (caller := owner_of(key)) is None:
        raise NotAuthenticated("This key is unknown, expired or revoked.")
    return caller
