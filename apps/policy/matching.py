"""Finds the rules that apply to a call. Each process keeps them compiled until they change."""

import threading
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from uuid import UUID

from apps.core.rows import Lookup
from apps.policy import packs as domain_packs
from apps.policy.conditions import Condition, Facts
from apps.policy.models import Rule, RuleBook
from apps.policy.risk import Risk
from apps.policy.verdict import Match
from apps.safety import registry

_BOOK = Lookup(RuleBook, "id = 1")
ASKING_FOR_STAMP = (_BOOK,)


class Matcher:
    def __init__(self, rules: Iterable[Rule], packs: domain_packs.InForce | None = None) -> None:
        self.rules, self.packs = [rule for rule in rules if rule.enabled], packs
        self.may_deny = any(r.effect == "deny" for r in self.rules) or bool(
            packs and packs.may_deny
        )
        self._compiled = [(r, Condition(r.condition) if r.condition else None) for r in self.rules]
        self._candidates = lru_cache(maxsize=4096)(self._find_candidates)

    def matches(self, agent_id: str, task_type: str, facts: Facts) -> list[Match]:
        found = list(self.packs.matches(facts)) if self.packs else []
        for rule, condition in self._candidates(agent_id, task_type, facts.tool):
            if (result := condition.evaluate(facts) if condition else True) is not False:
                problem = result if isinstance(result, str) else ""
                found.append(
                    Match(rule.name, rule.effect, problem, rule.stages, rule.escalation_group)
                )
        return found

    def packs_of(self, risk: Risk, matches: Sequence[Match]) -> list[str]:
        """The domain packs that a call concerns."""
        return self.packs.concerned(risk.found or (), matches) if self.packs else []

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


_NO_BOOK: tuple[UUID | None, Matcher] = (None, Matcher([]))
_held = _NO_BOOK
_reading = threading.Lock()


def current() -> Matcher:
    """It also puts the packs' detectors in force, so the gate asks for it before it masks."""
    stamp, (held_at, matcher) = _stamp(), _held
    if stamp == held_at:
        return matcher
    # Under the lock, so that a slow reader cannot put back detectors that a later one replaced.
    with _reading:
        # By the ORM, since a stamp that was read ahead may be older than the one held.
        if (stamp := RuleBook.objects.values_list("stamp", flat=True).first()) != _held[0]:
            # Read after the stamp, so they are never older than it. A change makes the book.
            _hold(stamp, Matcher(Rule.objects.all(), domain_packs.load()) if stamp else _NO_BOOK[1])
        return _held[1]


def held() -> Matcher:
    """As this process last read it."""
    return _held[1]


def _stamp() -> UUID | None:
    book = _BOOK.first()
    return book.stamp if book else None


def _hold(stamp: UUID | None, matcher: Matcher) -> None:
    global _held
    registry.describe(matcher.packs.detectors if matcher.packs else None)
    _held = stamp, matcher
