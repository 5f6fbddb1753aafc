"""Creating, changing and deleting rules."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.errors import Conflict, Invalid
from apps.policy.conditions import Condition
from apps.policy.models import Effect, Rule, RuleBook

FIELDS = (
    "name",
    "effect",
    "tool",
    "agent_id",
    "task_type",
    "condition",
    "stages",
    "escalation_group",
    "enabled",
)


def listed(reader: Caller) -> QuerySet[Rule]:
    reader.require(Role.VIEWER)
    return Rule.objects.all()


def draft(**fields: Any) -> Rule:
    """A checked rule that is not saved."""
    rule = Rule(**fields)
    if rule.condition:
        Condition(rule.condition)
    if (rule.stages or rule.escalation_group) and rule.effect != Effect.APPROVE:
        raise Invalid(_("Stages and an escalation group belong to the effect approve."))
    return rule


def fields_of(rule: Rule) -> dict[str, Any]:
    return {name: getattr(rule, name) for name in FIELDS}


def create(*, actor: Caller, **fields: Any) -> Rule:
    with changing(actor):
        return _save(draft(**fields), actor, "rule.created")


def change(*, actor: Caller, rule_id: uuid.UUID, **fields: Any) -> Rule:
    with changing(actor):
        old = db.find(Rule.objects.all(), pk=rule_id)
        return _save(draft(id=rule_id, **fields_of(old) | fields), actor, "rule.changed")


def delete(*, actor: Caller, rule_id: uuid.UUID) -> Rule:
    with changing(actor):
        rule = db.find(Rule.objects.all(), pk=rule_id)
        _delete(rule, actor)
    return rule


def replace_all(*, actor: Caller, wanted: Sequence[Rule], dry_run: bool) -> dict[str, list[str]]:
    """Make the hub's rules exactly these, matched by name, and say what that changes."""
    with changing(actor):
        old = {rule.name: rule for rule in Rule.objects.all()}
        report: dict[str, list[str]] = {"created": [], "changed": [], "unchanged": []}
        for rule in wanted:
            earlier = old.pop(rule.name, None)
            is_same = earlier and fields_of(earlier) == fields_of(rule)
            what = "unchanged" if is_same else "changed" if earlier else "created"
            report[what].append(rule.name)
            if not is_same and not dry_run:
                rule.pk = earlier.pk if earlier else rule.pk
                _save(rule, actor, f"rule.{what}")
        for rule in [] if dry_run else old.values():
            _delete(rule, actor)
    return report | {"deleted": list(old)}


@contextmanager
def changing(actor: Caller) -> Iterator[None]:
    """Hold the rule book's lock, and have every process read it again afterwards."""
    actor.require(Role.ADMIN)
    with db.atomic():
        book = db.locked(RuleBook.objects.all()).get_or_create(pk=1)[0]
        db.change(book, stamp=uuid.uuid4())
        yield


def _save(rule: Rule, actor: Caller, kind: str) -> Rule:
    if Rule.objects.filter(name=rule.name).exclude(pk=rule.pk).exists():
        message = _("There is already a rule called “%(name)s”.") % {"name": rule.name}
        raise Conflict(message, code="name_taken")
    rule.changed_by, rule.changed_at = actor.name, timezone.now()
    rule.save(force_update=kind == "rule.changed")
    _record(kind, rule, actor)
    return rule


def _delete(rule: Rule, actor: Caller) -> None:
    Rule.objects.filter(pk=rule.pk).delete()
    _record("rule.deleted", rule, actor)


def _record(kind: str, rule: Rule, actor: Caller) -> None:
    subject = ("rule", rule.pk)
    audit.record(kind, actor=actor, subject=subject, agent_id=rule.agent_id, data=fields_of(rule))
