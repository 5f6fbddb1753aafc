"""Scores one call on five dimensions. A pure function of plain data."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Self

from apps import safety
from apps.agents.hints import Hints
from apps.policy import reasons, targets
from apps.safety import Category

_REASONS_PER_SUBJECT = 5
_CHAINING = re.compile(r"[;&|<>`]|\$\(|[\r\n]\s*\S")


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    # None for a tool that nobody has verified.
    hints: Hints | None = None
    workspaces: Sequence[str] = ()
    high_cost: Decimal = Decimal(5)
    # The arguments that the tool's schema names, if it names any.
    parameters: Collection[str] = ()
    # An earlier result in the run showed signs of prompt injection.
    flagged: bool = False
    # The rest is the agent's word, and can only raise the score.
    estimated_cost: Decimal | None = None
    confidence: float | None = None
    rationale: str = ""
    declared: Mapping[str, int] = field(default_factory=dict)
    resolved_paths: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Reason:
    subject: str  # A dimension, or a trigger that has a cause of its own.
    points: int
    code: str
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Risk:
    dimensions: dict[str, int]
    triggers: tuple[str, ...] = ()
    reasons: tuple[Reason, ...] = ()
    call_class: str = ""

    @property
    def score(self) -> int:
        return sum(self.dimensions.values())

    @property
    def read_only(self) -> bool:
        return self.dimensions["reversibility"] == 0

    @classmethod
    def stored(cls, risk: Mapping[str, Any], call_class: str) -> Self:
        """An action's risk as it was judged, without the reasons."""
        return cls(risk["dimensions"], tuple(risk["triggers"]), call_class=call_class)


def assess(call: Call) -> Risk:
    hints = call.hints or Hints()
    acts_on = targets.read(call.tool, call.arguments)
    findings = safety.scan(call.arguments)
    outside = list(_outside_workspace(call, acts_on))
    restorable = (
        call.hints is not None
        and bool(call.workspaces)
        and acts_on.only_changes_files
        and not outside
        # The tool may ignore an argument that it does not declare, so that one proves nothing.
        and (not call.parameters or call.arguments.keys() <= set(call.parameters))
    )
    destructive = bool(acts_on.commands) or (hints.destructive and not restorable)
    read_only = hints.read_only and not destructive

    found = [
        *_scope(acts_on),
        *_dependencies(call),
        *_reversibility(call, acts_on, read_only=read_only, destructive=destructive),
        *_security(call, acts_on, findings),
        *_clarity(call, findings),
        *(outside if destructive else ()),
        *_command_bounds(acts_on),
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
    tripped = {
        "high_cost": "high_cost" in subjects,
        "external_api_write": hints.open_world and dimensions["reversibility"] > 0,
        "irreversible_action": destructive or call.declared.get("reversibility") == 2,
        "low_confidence": call.confidence is not None and call.confidence < 0.7,
        "new_tool": call.hints is None,
        "sensitive_data": dimensions["security"] == 2,
        "out_of_bounds": "out_of_bounds" in subjects,
    }
    triggers = tuple(name for name, is_tripped in tripped.items() if is_tripped)
    return Risk(dimensions, triggers, tuple(_weightiest(found)), acts_on.call_class)


def _points(found: list[Reason], dimension: str) -> int:
    return max((reason.points for reason in found if reason.subject == dimension), default=0)


def _weightiest(found: list[Reason]) -> Iterator[Reason]:
    for subject in (*reasons.DIMENSIONS, *reasons.TRIGGERS):
        own = [reason for reason in found if reason.subject == subject]
        yield from sorted(own, key=lambda reason: -reason.points)[:_REASONS_PER_SUBJECT]


def _scope(acts_on: targets.Targets) -> Iterator[Reason]:
    if acts_on.count > 1:
        yield Reason("scope", 1 if acts_on.count <= 5 else 2, "targets", {"count": acts_on.count})
    if acts_on.wildcard:
        yield Reason("scope", 2, "wildcard")
    if acts_on.recursive:
        yield Reason("scope", 2, "recursive")


def _dependencies(call: Call) -> Iterator[Reason]:
    if call.hints is None:
        yield Reason("dependencies", 2, "unverified")
    elif call.hints.open_world:
        yield Reason("dependencies", 1, "open_world")


def _reversibility(
    call: Call, acts_on: targets.Targets, *, read_only: bool, destructive: bool
) -> Iterator[Reason]:
    if call.hints is None:
        yield Reason("reversibility", 2, "assumed_destructive")
    elif destructive:
        yield Reason("reversibility", 2, "unknown_program" if acts_on.commands else "destructive")
    elif read_only:
        return
    elif call.hints.open_world:
        yield Reason("reversibility", 2, "open_world_write")
    else:
        yield Reason("reversibility", 1, "in_workspace" if call.hints.destructive else "additive")


def _security(
    call: Call, acts_on: targets.Targets, findings: list[safety.Finding]
) -> Iterator[Reason]:
    for finding in findings:
        facts = {"label": finding.label, "where": finding.where}
        if finding.category == Category.credential:
            yield Reason("security", 2, "credential", facts | {"variable": finding.env_var})
        elif finding.category != Category.injection:
            yield Reason(
                "security", 1 if finding.category == Category.personal else 2, "found", facts
            )
    words = [word for command in acts_on.commands for word in targets.split(command) or ()]
    words += [text for text in acts_on.unknown if len(text) < 300 and len(text.split()) == 1]
    for path in dict.fromkeys([*acts_on.paths, *call.resolved_paths.values(), *words]):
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


def _outside_workspace(call: Call, acts_on: targets.Targets) -> Iterator[Reason]:
    def inside(path: str) -> bool:
        # A checkout restores its files from .git, so nothing restores .git itself.
        in_history = ".git" in safety.normalise_path(path).lower().split("/")
        return not in_history and any(safety.is_inside(path, w) for w in call.workspaces)

    for path in acts_on.paths if call.workspaces else ():
        real = call.resolved_paths.get(path, path)
        if not inside(path):
            code = "outside_workspace" if safety.is_absolute(path) else "relative_path"
            yield Reason("out_of_bounds", 0, code, {"path": path})
        elif not inside(real):
            yield Reason("out_of_bounds", 0, "linked_outside", {"path": path, "real": real})


def _command_bounds(acts_on: targets.Targets) -> Iterator[Reason]:
    # The class names one program, so a grant or rule for it must not reach what is chained to it.
    if len(acts_on.commands) > 1 or any(map(_CHAINING.search, acts_on.commands)):
        yield Reason("out_of_bounds", 0, "chained")
    for command in acts_on.commands:
        words = targets.split(command)
        if words is None:
            yield Reason("out_of_bounds", 0, "unparsable")
        elif "push" in words and any(_forces(word) for word in words[words.index("push") :]):
            yield Reason("out_of_bounds", 0, "force_push")


def _forces(word: str) -> bool:
    short_flags = word.startswith("-") and not word.startswith("--")
    return word.startswith(("--force", "--mirror", "+")) or (short_flags and "f" in word)
