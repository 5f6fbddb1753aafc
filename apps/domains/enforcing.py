"""The packs that are on, compiled for the gate. The rule book keeps them until it changes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any

from apps import safety
from apps.approvals.stages import Stage
from apps.core import payloads
from apps.domains import amounts, screening, selectors
from apps.domains.models import Domain
from apps.domains.pack_format import PackRule
from apps.domains.selectors import Installed
from apps.policy import matching
from apps.policy.conditions import Condition, Facts
from apps.policy.verdict import Match
from apps.safety import spans
from apps.safety.described import Described


@dataclass(frozen=True)
class _PackMatch(Match):
    pack: str = ""


class _Rule:
    def __init__(self, of: Installed, rule: PackRule) -> None:
        self.rule, self._of = rule, of
        self._finds, self._limit = frozenset(rule.finds), of.amount or Decimal(0)
        self._condition = Condition(rule.condition) if rule.condition else None
        self._index = screening.Index(of.row.listed_names) if rule.listed else None

    def match(self, facts: Facts, found: Collection[str]) -> Match | None:
        rule, risk = self.rule, facts.risk
        # An unverified tool has points here too, since nobody knows what it reaches.
        is_outside, writes = risk.dimensions["dependencies"] > 0, not risk.read_only
        if (
            (self._finds and self._finds.isdisjoint(found))
            or (rule.outside and not is_outside)
            or (rule.writes and not writes)
            or (rule.tool and not fnmatchcase(facts.tool, rule.tool))
        ):
            return None
        name, problem = f"{self._of.name}: {rule.name}", ""
        if self._index:
            # Looking a listed name up in the team's own records is no dealing with it.
            if not (is_outside or writes) or not (hit := self._index.find(_texts(facts.arguments))):
                return None
            name += f" ({hit})"
        try:
            fields = self._of.pack.amount_fields
            if rule.large and amounts.largest(facts.arguments, fields) <= self._limit:
                return None
        except amounts.Unreadable as error:
            problem = f"The field {payloads.shorten(str(error), 60)} cannot be read as an amount."
        if (result := self._condition.evaluate(facts) if self._condition else True) is False:
            return None
        problem = result if isinstance(result, str) else problem
        stage = Stage(
            group=self._of.row.group, quorum=rule.quorum, exclude_owner=rule.exclude_owner
        )
        return _PackMatch(name, rule.effect, problem, [stage], pack=self._of.name)


class Enforced:
    def __init__(self, packs: list[Installed]) -> None:
        self.packs = packs
        described = [detector for each in packs for detector in each.pack.detectors]
        self.detectors = Described(described) if described else None
        self._rules = [_Rule(each, rule) for each in packs for rule in each.pack.rules]
        self.may_deny = any(each.rule.effect == "deny" for each in self._rules)
        self._broken = [
            _PackMatch(
                each.name,
                "approve",
                each.problem,
                [Stage(group=each.row.group, quorum=1, exclude_owner=False)],
                pack=each.name,
            )
            for each in packs
            if each.problem
        ]

    def matches(self, facts: Facts) -> list[Match]:
        found = _kinds_in(facts.arguments) if facts.risk.found is None else facts.risk.found
        return [*self._broken, *filter(None, [each.match(facts, found) for each in self._rules])]

    def concerned(self, kinds: Collection[str], matches: Sequence[Match]) -> list[str]:
        if not (kinds or matches):
            return []
        ruling = {each.pack for each in matches if isinstance(each, _PackMatch)}
        return [
            each.name
            for each in self.packs
            if each.name in ruling or not each.pack.labels.keys().isdisjoint(kinds)
        ]


def load() -> Enforced | None:
    packs = [selectors.installed(row) for row in Domain.objects.filter(enabled=True)]
    return Enforced(packs) if packs else None


def in_force() -> list[Installed]:
    """As of now, for the price of reading the rule book's stamp."""
    packs = matching.current().packs
    return packs.packs if isinstance(packs, Enforced) else []


def _kinds_in(arguments: dict[str, Any]) -> set[str]:
    """For a stored call, whose arguments may be masked."""
    return {finding.kind for finding in safety.scan(arguments)} | spans.masked_kinds(arguments)


def _texts(value: Any) -> Iterator[str]:
    """Values come before keys, so that those of neighbouring fields stand together."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
        if isinstance(value, dict):
            yield from value
