"""Changing policy settings while the hub runs."""

from contextlib import suppress
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.configuration import errors, hooks, in_force, kinds, selectors
from apps.configuration.kinds import Setting
from apps.configuration.models import Override
from apps.configuration.selectors import Reading
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.errors import Invalid


def change(*, actor: Caller, key: str, value: Any, domain: str = "") -> Reading:
    """`value` is JSON of the setting's type, or the text that its variable would hold."""
    setting = _changeable(actor, key, domain)
    text = _checked(setting, value)
    with db.atomic():
        before = _locked(actor, setting, domain)
        is_own = before.override is not None and before.override.domain == domain
        if is_own and before.text == text:
            return before
        facts = {"text": text, "changed_by": actor.name, "changed_at": timezone.now()}
        Override.objects.update_or_create(key=setting.key, domain=domain, defaults=facts)
        return _record("setting.changed", actor, before)


def reset(*, actor: Caller, key: str, domain: str = "") -> Reading:
    """A domain goes back to the hub's value, and the hub to the environment's or the default."""
    setting = _changeable(actor, key, domain)
    with db.atomic():
        before = _locked(actor, setting, domain)
        if Override.objects.filter(key=setting.key, domain=domain).delete()[0]:
            return _record("setting.reset", actor, before)
        return before


def _changeable(actor: Caller, key: str, domain: str) -> Setting:
    actor.require(Role.ADMIN)
    setting = selectors.declared(key)
    if not setting.policy:
        message = _("%(key)s is read at start. Set %(variable)s, and restart the hub.")
        facts = {"key": setting.key, "variable": setting.variable}
        raise Invalid(message % facts, code=errors.INVALID)
    selectors.check_domain(setting, domain)
    return setting


def _checked(setting: Setting, value: Any) -> str:
    if isinstance(value, list) and isinstance(setting.kind, kinds.Words):
        value = " ".join(value) if all(isinstance(each, str) for each in value) else None
    elif isinstance(value, bool) and not isinstance(setting.kind, kinds.Flag):
        value = None
    text = None
    if isinstance(value, str | int | float):
        with suppress(ValueError):
            text = setting.kind.write(setting.kind.parse(str(value).strip()))
    if text is None:
        facts = {"key": setting.key, "rule": selectors.rule_of(setting)}
        raise Invalid(_("%(key)s must %(rule)s.") % facts, code=errors.INVALID)
    if text and setting.key in hooks.names and text not in hooks.names[setting.key]():
        message = _("%(key)s names %(name)s, which does not exist.")
        raise Invalid(message % {"key": setting.key, "name": text}, code=errors.INVALID)
    return text


def _locked(actor: Caller, setting: Setting, domain: str) -> Reading:
    list(db.locked(Override.objects.filter(key=setting.key)))
    return selectors.one(actor, setting.key, domain)


def _record(kind: str, actor: Caller, before: Reading) -> Reading:
    key, domain = before.setting.key, before.domain
    after = selectors.one(actor, key, domain)
    data = {"title": key, "domain": domain, "old": before.value, "new": after.value}
    audit.record(kind, actor=actor, subject=("setting", key), data=data)
    transaction.on_commit(in_force.refresh, robust=True)
    return after
