"""Scores one call on five dimensions. A pure function of plain data."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from apps import safety
from apps.policy import reasons, steps
from apps.policy.calls import Call, Reason
from apps.policy.effects import Effect, Harm
from apps.policy.steps import Steps
from apps.policy.targets import Targets
from apps.safety import Category, spans

_REASONS_PER_SUBJECT = 5


@dataclass(frozen=True)
class Risk:
    dimensions: dict[str, int]
    triggers: tuple[str, ...] = ()
    reasons: tuple[Reason, ...] = ()
    call_class: str = ""
    # The class of every part of a command, the harmless ones too.
    commands: tuple[str, ...] = ()
    # The kinds of data in the arguments. A stored risk does not have them.
    found: frozenset[str] | None = None

    @property
    def classes(self) -> list[str]:
        return self.call_class.split(steps.JOINER)

    @property
    def score(self) -> int:
        return sum(self.dimensions.values())

    @property
    def read_only(self) -> bool:
        return self.dimensions["reversibility"] == 0

    def with_masks(self, masks: Collection[str]) -> Self:
        """What an earlier call of the run gave away is masked here too, and counts as found."""
        if not masks or self.found is None:
            return self
        return replace(self, found=self.found | spans.masked_kinds(list(masks)))

    @classmethod
    def stored(cls, risk: Mapping[str, Any], call_class: str) -> Self:
        """An action's risk as it was judged, without the reasons."""
        commands = tuple(risk.get("commands", ()))
        return cls(risk["dimensions"], tuple(risk["triggers"]), (), call_class, commands)


def assess(call: Call) -> Risk:
    does = steps.read(call)
    findings = safety.scan(call.arguments)
    found = [
        *_scope(does),
        *_dependencies(call, does),
        *(reason for step in does.all for reason in step.reasons),
        *_security(call, does, findings),
        *_clarity(call, findings),
    ]
    found += [
        Reason(dimension, points, "declared", {"points": points})
        for dimension, points in call.declared.items()
        if points > _points(found, dimension)
    ]
    if call.estimated_cost is not None and call.estimated_cost > call.high_cost:
        found.append(Reason("high_cost", 0, "high_cost", {"cost": f"{call.estimated_cost:.2f}"}))

    dimensions = {name: _points(found, name) for name in reasons.DIMENSIONS}
    subjects = {reason.subject for reason in found}
    destructive = any(step.harm == Harm.DESTROYS for step in does.all)
    tripped = {
        "high_cost": "high_cost" in subjects,
        "external_api_write": any(
            step.open_world and (step.harm or call.declared.get("reversibility"))
            for step in does.all
        ),
        "irreversible_action": destructive or call.declared.get("reversibility") == 2,
        "low_confidence": call.confidence is not None and call.confidence < 0.7,
        "new_tool": call.hints is None,
        "sensitive_data": dimensions["security"] == 2,
        "out_of_bounds": "out_of_bounds" in subjects,
    }
    triggers = tuple(name for name, is_tripped in tripped.items() if is_tripped)
    commands = tuple(dict.fromkeys(effect.name for effect in does.effects))
    kinds = frozenset(finding.kind for finding in findings)
    return Risk(dimensions, triggers, tuple(_weightiest(found)), does.call_class, commands, kinds)


def _points(found: list[Reason], dimension: str) -> int:
    return max((reason.points for reason in found if reason.subject == dimension), default=0)


def _weightiest(found: list[Reason]) -> Iterator[Reason]:
    for subject in (*reasons.DIMENSIONS, *reasons.TRIGGERS):
        own = {str(reason): reason for reason in found if reason.subject == subject}
        yield from sorted(own.values(), key=lambda reason: -reason.points)[:_REASONS_PER_SUBJECT]


def _scope(does: Steps) -> Iterator[Reason]:
    # Of a command's worst parts only, or `ls *; pytest` would outgrow a grant for `pytest`.
    parts: list[Targets | Effect] = [does.acts_on, *does.worst]
    changed = {path for e in does.worst for path in (*e.edits, *e.deletes, *e.unresolved)}
    if (count := max(does.acts_on.count, len(changed))) > 1:
        yield Reason("scope", 1 if count <= 5 else 2, "targets", {"count": count})
    if any(part.wildcard for part in parts):
        yield Reason("scope", 2, "wildcard")
    if any(part.recursive for part in parts):
        yield Reason("scope", 2, "recursive")


def _dependencies(call: Call, does: Steps) -> Iterator[Reason]:
    if call.hints is None:
        yield Reason("dependencies", 2, "unverified")
        return
    for step in does.all:
        if step.open_world and step.name:
            yield Reason("dependencies", 1, "part_open_world", {"part": step.name})
        elif step.open_world:
            yield Reason("dependencies", 1, "open_world")


def _security(call: Call, does: Steps, findings: list[safety.Finding]) -> Iterator[Reason]:
    for finding in findings:
        facts = {"label": finding.label, "where": finding.where}
        if finding.category == Category.credential:
            yield Reason("security", 2, "credential", facts | {"variable": finding.env_var})
        elif finding.category in (Category.personal, Category.regulated):
            yield Reason("security", 1, "found", facts)
        elif finding.category == Category.noted:
            yield Reason("security", 0, "found", facts)
        elif finding.category != Category.injection:
            yield Reason("security", 2, "found", facts)
    paths = [*does.paths, *call.resolved_paths.values()]
    paths += [p for e in does.effects for p in (*e.reads, *e.edits, *e.deletes, *e.unresolved)]
    paths += [text for text in does.acts_on.unknown if len(text) < 300 and len(text.split()) == 1]
    for path in dict.fromkeys(paths):
        if sensitive := safety.sensitive_path(path):
            yield Reason("security", 2, "sensitive_path", {"path": path, "label": sensitive.label})


def _clarity(call: Call, findings: list[safety.Finding]) -> Iterator[Reason]:
    if call.confidence is not None and call.confidence < 0.9:
        points = 1 if call.confidence >= 0.7 else 2
        yield Reason("clarity", points, "confidence", {"confidence": f"{call.confidence:g}"})
    if call.flagged:
        yield Reason("clarity", 2, "flagged")
    in_rationale = safety.scan({"rationale": call.rationale}) if call.rationale else []
    for finding in findings + in_rationale:
        if finding.category == Category.injection:
            facts = {"where": finding.where, "passage": finding.excerpt}
            yield Reason("clarity", 2, "injection", facts)
