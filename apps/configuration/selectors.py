"""Each setting's value, and where it comes from."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.configuration import errors, hooks, in_force, kinds, spelling
from apps.configuration.kinds import Setting
from apps.configuration.models import Override
from apps.core import payloads
from apps.core.access import Caller, Role
from apps.core.errors import Invalid, NotFound


class Source(models.TextChoices):
    DEFAULT = "default", gettext_lazy("Default")
    ENVIRONMENT = "environment", gettext_lazy("Environment")
    GLOBAL = "global", gettext_lazy("Changed")
    DOMAIN = "domain", gettext_lazy("Changed for this domain")


@dataclass(frozen=True)
class Reading:
    """A setting as it holds for the whole hub, or for one domain."""

    setting: Setting
    domain: str
    source: Source
    # None for a secret.
    value: Any
    text: str
    override: Override | None = None
    domains: list["Reading"] = field(default_factory=list)

    @property
    def about(self) -> str:
        return _(self.setting.about) if self.setting.about else ""

    @property
    def rule(self) -> str:
        return _("It must %(rule)s.") % {"rule": rule_of(self.setting)}


def declared(key: str) -> Setting:
    """By its key or its variable."""
    name = key.upper().removeprefix(kinds.PREFIX).lower()
    if name in settings.WISHUB_SETTINGS:
        return settings.WISHUB_SETTINGS[name]
    message = _("There is no such setting.")
    if near := spelling.nearest(name[:100], settings.WISHUB_SETTINGS):
        message += " " + _("Did you mean %(name)s?") % {"name": near}
    raise NotFound(message, code=errors.UNKNOWN)


def rule_of(setting: Setting) -> str:
    return _(setting.kind.rule) % setting.kind.facts()


def domains_of(setting: Setting) -> list[str]:
    return sorted(hooks.domains[setting.domain]()) if setting.domain else []


def check_domain(setting: Setting, domain: str) -> None:
    if domain and not setting.domain:
        message = _("%(key)s has one value for the whole hub.") % {"key": setting.key}
        raise Invalid(message, code=errors.INVALID)
    if domain and domain not in (known := domains_of(setting)):
        message = {
            "unit": _("For %(key)s a domain is a unit's domain: %(known)s."),
            "agent_type": _("For %(key)s a domain is an agent type: %(known)s."),
        }[setting.domain]
        facts = {"key": setting.key, "known": payloads.shorten(", ".join(known), 300) or "-"}
        raise NotFound(message % facts, code=errors.UNKNOWN)


def every(reader: Caller) -> list[Reading]:
    reader.require(Role.ADMIN)
    rows = list(Override.objects.all())
    return [_read(setting, "", rows) for setting in settings.WISHUB_SETTINGS.values()]


def one(reader: Caller, key: str, domain: str = "") -> Reading:
    reader.require(Role.ADMIN)
    setting = declared(key)
    check_domain(setting, domain)
    return _read(setting, domain, list(Override.objects.filter(key=setting.key)))


def _read(setting: Setting, domain: str, rows: list[Override]) -> Reading:
    stored = {
        row.domain: (row, value)
        for row in rows
        if row.key == setting.key
        for value in in_force.parsed(row.key, row.domain, row.text)
    }
    override, value = stored.get(domain) or stored.get("") or (None, in_force.at_start(setting))
    if override:
        source = Source.DOMAIN if override.domain else Source.GLOBAL
    else:
        source = Source.ENVIRONMENT if setting.is_given else Source.DEFAULT
    if setting.secret:
        return Reading(setting, domain, source, None, "")
    if isinstance(setting.kind, kinds.Url):
        value = _without_credentials(value)
    own = [] if domain else [_read(setting, name, rows) for name in stored if name]
    kind = setting.kind
    return Reading(setting, domain, source, kind.as_json(value), kind.write(value), override, own)


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    _user, at, host = parts.netloc.rpartition("@")
    return parts._replace(netloc=f"…@{host}" if at else host, query=parts.query and "…").geturl()
