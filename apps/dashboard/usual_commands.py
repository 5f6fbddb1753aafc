"""The part of the connect screen that allows an agent's usual commands."""

from dataclasses import dataclass

from django.http import QueryDict

from apps.agents.models import Agent, Tool
from apps.core.access import Caller
from apps.dashboard.pages import lines
from apps.policy import shell, usual
from apps.policy.models import Rule


@dataclass(frozen=True)
class Offer:
    tool: Tool
    # Set when the rule was rewritten, so that this screen cannot show it.
    rewritten: Rule | None
    # Each ecosystem's name and classes, and whether it is ticked.
    groups: list[tuple[str, tuple[str, ...], bool]]
    others: list[str]


def offers(agent: Agent, *, suggest: bool) -> list[Offer]:
    found = []
    for tool in usual.shell_tools(agent):
        rule = usual.rule_for(tool)
        allowed = usual.classes_in(rule) if rule else []
        groups = [
            (name, classes, (suggest and not rule) or set(classes) <= set(allowed or ()))
            for name, classes in shell.USUAL.items()
        ]
        ticked = {each for _, classes, is_ticked in groups if is_ticked for each in classes}
        others = [each for each in allowed or () if each not in ticked]
        found.append(Offer(tool, rule if allowed is None else None, groups, others))
    return found


def save(form: QueryDict, caller: Caller, agent: Agent) -> None:
    for offer in offers(agent, suggest=False):
        name = offer.tool.name
        if f"others:{name}" in form and not offer.rewritten:
            ticked = form.getlist(f"usual:{name}")
            classes = [each for group in ticked for each in shell.USUAL.get(group, ())]
            classes += lines(form.get(f"others:{name}", ""))
            usual.allow(actor=caller, tool=offer.tool, classes=classes)
