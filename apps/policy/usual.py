"""An agent's usual commands, kept as an ordinary `allow` rule for each of its shell tools."""

import glob
import json
from collections.abc import Sequence

from apps.agents.arguments import Kind
from apps.agents.models import Agent, Tool
from apps.core import payloads
from apps.core.access import Caller
from apps.policy import rules
from apps.policy.models import Effect, Rule

_BEFORE = "risk.classes.all(c, c in "
_AFTER = ')\n&& risk.triggers.all(t, t in ["irreversible_action", "external_api_write"])'


def shell_tools(agent: Agent) -> list[Tool]:
    return [tool for tool in agent.tools.all() if Kind.SHELL in tool.kinds.values()]


def rule_for(tool: Tool) -> Rule | None:
    return Rule.objects.filter(name=_name(tool)).first()


def classes_in(rule: Rule) -> list[str] | None:
    """None once someone has rewritten the rule, which is then theirs to keep."""
    try:
        classes = json.loads(rule.condition.removeprefix(_BEFORE).removesuffix(_AFTER))
    except ValueError:
        return None
    is_ours = isinstance(classes, list) and rule.condition == _condition(classes)
    return classes if is_ours and rule.effect == Effect.ALLOW and rule.enabled else None


def allow(*, actor: Caller, tool: Tool, classes: Sequence[str]) -> None:
    rule, condition = rule_for(tool), _condition(list(dict.fromkeys(classes)))
    if rule and not classes:
        rules.delete(actor=actor, rule_id=rule.pk)
    elif rule and rule.condition != condition:
        rules.change(actor=actor, rule_id=rule.pk, condition=condition)
    elif not rule and classes:
        rules.create(
            actor=actor,
            name=_name(tool),
            effect=Effect.ALLOW,
            agent_id=tool.agent_id,
            tool=glob.escape(tool.name)[:200],
            condition=condition,
        )


def _name(tool: Tool) -> str:
    return payloads.shorten(f"Usual commands of {tool.agent_id} in {tool.name}", 200)


def _condition(classes: list[str]) -> str:
    return _BEFORE + json.dumps(classes, ensure_ascii=False) + _AFTER
