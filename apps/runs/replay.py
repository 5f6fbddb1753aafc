"""What a rule would have changed, had it been there for past actions."""

from collections import Counter
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fnmatch import fnmatchcase
from uuid import UUID

from django.db.models import QuerySet

from apps.agents.models import Tool
from apps.core.access import Caller, Role
from apps.policy import matching
from apps.policy.conditions import Facts
from apps.policy.models import Rule
from apps.policy.risk import Risk
from apps.policy.verdict import Outcome, Situation, judge
from apps.runs.models import Action

REPLAYED = 2000
_SAMPLES = 20


@dataclass(frozen=True)
class Change:
    action: Action
    before: Outcome
    after: Outcome
    problem: str

    @property
    def overrules_a_person(self) -> bool:
        return self.after == Outcome.RUN and bool(self.action.contested)


@dataclass
class Preview:
    examined: int = 0
    matched: int = 0
    failed: int = 0
    changes: list[Change] = field(default_factory=list)

    @property
    def totals(self) -> list[dict[str, object]]:
        counts = Counter((change.before, change.after) for change in self.changes)
        return [{"before": b, "after": a, "count": count} for (b, a), count in counts.most_common()]

    @property
    def overruled(self) -> int:
        return sum(change.overrules_a_person for change in self.changes)

    @property
    def samples(self) -> list[Change]:
        """The ones to worry about come first."""
        return sorted(self.changes, key=lambda c: not (c.overrules_a_person or c.problem))[
            :_SAMPLES
        ]


def preview(reader: Caller, rule: Rule, *, replaces: UUID | None = None) -> Preview:
    """Judge past actions at the level and risk they had: under today's rules, and with this."""
    reader.require(Role.ADMIN)
    today = matching.current()
    others = matching.Matcher([r for r in today.rules if r.pk != replaces], today.packs)
    candidate = matching.Matcher([rule])
    scopes = [rule, *Rule.objects.filter(pk=replaces)] if replaces else [rule]
    result = Preview()
    for action in _in_scope(scopes).filter(erased_at=None)[:REPLAYED].iterator():
        situation = _situation(action)
        # The call as the agent sent it, masked: a preview must not be a way to probe secrets.
        arguments = action.original_arguments if action.edited else action.arguments
        facts = Facts(action.tool, arguments, situation.risk, action.estimated_cost)
        call = (action.agent_id, action.run.task_type, facts)
        own = candidate.matches(*call)
        before = judge(replace(situation, rules=today.matches(*call)))
        after = judge(replace(situation, rules=others.matches(*call) + own))
        problem = own[0].problem if own else ""
        result.examined += 1
        result.matched += bool(own) and not problem
        result.failed += bool(problem)
        if (before.outcome, before.stages) != (after.outcome, after.stages):
            result.changes.append(Change(action, before.outcome, after.outcome, problem))
    return result


def _in_scope(rules: list[Rule]) -> QuerySet[Action]:
    actions = Action.objects.none()
    for rule in rules:
        filters = {"agent_id": rule.agent_id, "run__task_type": rule.task_type}
        own = Action.objects.filter(**{name: value for name, value in filters.items() if value})
        if rule.tool:
            names = {rule.tool, *Tool.objects.values_list("name", flat=True)}
            own = own.filter(tool__in=[n for n in names if fnmatchcase(n, rule.tool)])
        actions |= own
    unread = ("output", "error", "sealed_arguments", "sealed_result", "run__output")
    return actions.select_related("run").defer(*unread).order_by("-created_at")


def _situation(action: Action) -> Situation:
    """The verdict's code says which of the passing circumstances held."""
    code, outcome = action.verdict["code"], action.verdict["observed"] or action.verdict["outcome"]
    return Situation(
        risk=Risk.stored(action.risk, action.call_class),
        level=action.level,
        run_status="failed" if code in ("run_ended", "run_stopped", "lease_lapsed") else "running",
        plan="missing" if code == "plan_missing" else "",
        cost=action.estimated_cost or Decimal(0),
        schema_problem=action.verdict["facts"]["problem"] if code == "schema" else "",
        shortfall=action.verdict["facts"] if code in ("over_budget", "budget_spent") else None,
        doubt=code if code in ("schema_unchecked", "tool_changed") else "",
        contested=Outcome(outcome) if code == "repeat" else None,
        flagged=code == "flagged_write",
        watched=code == "watched",
        grant=action.verdict["facts"] if code == "granted" else None,
        authorised=code == "authorised",
    )
