"""The sentences that explain a risk or a verdict. Only codes are stored, so any language fits."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.agents.models import Level

DIMENSIONS = {
    "scope": _("Scope"),
    "dependencies": _("Dependencies"),
    "reversibility": _("Reversibility"),
    "security": _("Security"),
    "clarity": _("Clarity"),
}

_AMOUNTS = ("cost", "estimate", "left", "daily")

TRIGGERS = {
    "high_cost": _("High cost"),
    "external_api_write": _("External write"),
    "irreversible_action": _("Irreversible"),
    "low_confidence": _("Low confidence"),
    "new_tool": _("Unverified tool"),
    "sensitive_data": _("Sensitive data"),
    "out_of_bounds": _("Out of bounds"),
}

_SENTENCES = {
    # Risk
    "targets": _("It acts on %(count)s targets."),
    "wildcard": _("It uses a wildcard."),
    "recursive": _("It is recursive."),
    "unverified": _("Nobody has verified this definition of the tool."),
    "open_world": _("The tool reaches outside systems."),
    "assumed_destructive": _("An unverified tool is assumed to be destructive."),
    "destructive": _("It can delete or overwrite."),
    "part_unknown": _("The hub does not know what “%(part)s” does, so it counts as destructive."),
    "part_destructive": _("“%(part)s” can delete or overwrite."),
    "part_open_world": _("“%(part)s” may reach outside systems."),
    "part_writes_outside": _("“%(part)s” writes to an outside system."),
    "part_in_workspace": _("“%(part)s” changes files inside the workspace."),
    "part_additive": _("“%(part)s” adds something, and destroys nothing."),
    "open_world_write": _("It writes to an outside system, where nothing can be taken back."),
    "additive": _("It adds something, and destroys nothing."),
    "in_workspace": _("It changes files inside the workspace, where they can be restored."),
    "found": _("Found in %(where)s: %(label)s."),
    "credential": _("Found in %(where)s: %(label)s. Let the tool read $%(variable)s instead."),
    "sensitive_path": _("%(path)s is a sensitive path: %(label)s."),
    "injection": _("Signs of prompt injection in %(where)s: “%(passage)s”"),
    "flagged": _("An earlier result in this run showed signs of prompt injection."),
    "confidence": _("The agent's confidence is %(confidence)s."),
    "declared": _("The agent itself rated this %(points)s."),
    "high_cost": _("The estimated cost is $%(cost)s."),
    "outside_workspace": _("%(path)s is outside the workspace."),
    "relative_path": _("%(path)s is not a full path, so it may be outside the workspace."),
    "linked_outside": _("%(path)s leads to %(real)s, outside the workspace."),
    "whole_workspace": _("%(path)s is the whole workspace, with its history."),
    "unresolved_path": _("Only the shell knows where %(path)s leads."),
    "gate_settings": _("%(path)s holds settings that can switch the gate off."),
    "force_push": _("It is a force push, or deletes from a remote."),
    "runs_download": _("It runs code that it downloads."),
    "hidden_command": _("What it runs is known only when it runs."),
    "elevated": _("It makes changes as another user."),
    "unparsable": _("The command cannot be parsed."),
    # Verdict
    "run_ended": _("The run has ended."),
    "run_stopped": _("The run was stopped."),
    "run_held": _("It waits until the run resumes."),
    "lease_lapsed": _("The lease on its task has lapsed."),
    "plan_missing": _("This task changes nothing until a person has confirmed its plan. Send one."),
    "plan_pending": _("It waits until a person has confirmed the plan."),
    "schema": _("The arguments do not fit the tool's schema. %(problem)s"),
    "over_budget": _(
        "Its estimate of $%(estimate)s does not fit in the budget of %(holder)s: $%(left)s of "
        "$%(daily)s a day is left until midnight UTC."
    ),
    "budget_spent": _(
        "The budget of %(holder)s, $%(daily)s a day, is overspent until midnight UTC."
    ),
    "critical_risk": _("A risk of 9 or more always needs full approval."),
    "schema_unchecked": _("The arguments could not be checked against the tool's schema."),
    "tool_changed": _("The tool's definition changed after this call was allowed."),
    "repeat": _("It repeats a call that a person rejected or edited."),
    "rule_denies": _("The rule “%(rule)s” denies it."),
    "rule_asks": _("The rule “%(rule)s” asks for a person."),
    "rule_failed": _(
        "The rule “%(rule)s” could not be evaluated, so a person decides. %(problem)s"
    ),
    "rule_allows": _("The rule “%(rule)s” allows it."),
    "flagged_write": _("It is a write, and the run is flagged for prompt injection."),
    "granted": _("A grant from %(person)s covers it."),
    "level_allows": _("Level %(level)s lets it run alone."),
    "level_asks": _("Level %(level)s does not let it run alone."),
    "watched": _("An operator was watching, so level supervise lets it run alone."),
    "authorised": _("It is authorised for level auto, and the tool reports an undo."),
}


def sentence(code: str, facts: Mapping[str, Any]) -> str:
    if "label" in facts:
        facts = {**facts, "label": gettext(facts["label"])}
    if "level" in facts:
        facts = {**facts, "level": Level(facts["level"]).label}
    return _SENTENCES[code] % with_separators(facts)


def with_separators(facts: Mapping[str, Any]) -> dict[str, Any]:
    """Amounts are stored plain, since programs read them too."""
    amounts = {name: f"{Decimal(facts[name]):,f}" for name in _AMOUNTS if facts.get(name)}
    return {**facts, **amounts}
