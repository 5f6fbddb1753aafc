"""Finds the rules that apply to a call. Each process keeps them compiled until they change."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from uuid import UUID

from apps.core.rows import Lookup
from apps.policy.conditions import Condition, Facts
from apps.policy.models import Rule, RuleBook
from apps.policy.verdict import Match

_BOOK = Lookup(RuleBook, "id = 1")


class Matcher:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = [rule for rule in rules if rule.enabled]
        self._compiled = [(r, Condition(r.condition) if r.condition else None) for r in self.rules]
        self._candidates = lru_cache(maxsize=4096)(self._find_candidates)

    def matches(self, agent_id: str, task_type: str, facts: Facts) -> list[Match]:
        found = []
        for rule, condition in self._candidates(agent_id, task_type, facts.tool):
            if (result := condition.evaluate(facts) if condition else True) is not False:
                problem = result if isinstance(result, str) else ""
                found.append(
                    Match(rule.name, rule.effect, problem, rule.stages, rule.escalation_group)
                )
        return found

    def _find_candidates(
        self, agent_id: str, task_type: str, tool: str
    ) -> list[tuple[Rule, Condition | None]]:
        return [pair for pair in self._compiled if in_scope(pair[0], agent_id, task_type, tool)]


def in_scope(rule: Rule, agent_id: str, task_type: str, tool: str) -> bool:
    return (
        rule.agent_id in ("", agent_id)
        and rule.task_type in ("", task_type)
        and fnmatchcase(tool, rule.tool or "*")
    )


def current() -> Matcher:
    book = _BOOK.first()
    return _as_of(book.stamp if book else None)


@lru_cache(maxsize=2)
def _as_of(stamp: UUID | None) -> Matcher:
    # Read after the stamp, so they are never older than it. The first rule makes the book.
    return Matcher(Rule.objects.all() if stamp else [])
