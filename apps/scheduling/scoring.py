"""A task's score, and the band that follows from it. No Django here: `wishub score` uses it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from apps import safety
from apps.safety import Category
from apps.safety.walk import leaves

DIMENSIONS = ("scope", "dependencies", "reversibility", "security", "clarity")

_REASONS_PER_DIMENSION = 5
_WORDS_READ_AS_PATHS = 2000


def gettext_noop(text: str) -> str:
    return text


# What 0, 1 and 2 points mean.
MEANINGS = {
    "scope": (
        gettext_noop("It touches one file or record."),
        gettext_noop("It touches two to five."),
        gettext_noop("It touches more than five, or several modules."),
    ),
    "dependencies": (
        gettext_noop("It needs nothing new."),
        gettext_noop("It uses something familiar in a new way."),
        gettext_noop("It brings in a new library or service."),
    ),
    "reversibility": (
        gettext_noop("It is easily undone."),
        gettext_noop("Undoing it takes work by hand."),
        gettext_noop("It deletes, resets or publishes."),
    ),
    "security": (
        gettext_noop("Nothing sensitive is involved."),
        gettext_noop("It handles people's data."),
        gettext_noop("It involves credentials, payments or identity numbers."),
    ),
    "clarity": (
        gettext_noop("What is wanted is clear."),
        gettext_noop("Parts must be inferred."),
        gettext_noop("It can be read in several ways."),
    ),
}
FOUND = gettext_noop("Found in %(where)s: %(label)s.")
INJECTION = gettext_noop("Signs of prompt injection in %(where)s: “%(passage)s”")
BY_MODEL = gettext_noop("The model raised it: %(why)s")


@dataclass(frozen=True)
class Reason:
    dimension: str
    points: int
    # In English, which is also what a catalogue translates it by.
    template: str
    facts: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.template % self.facts


@dataclass(frozen=True)
class Band:
    name: str
    # From 1, a self-check, to 4, a test that passed.
    evidence_level: int
    # What its agent should report before it finishes.
    expects: tuple[str, ...] = ()
    level_cap: str = ""
    confirms_plan: bool = False


_FULL = ("plan", "options", "critique")
SIMPLE = Band("simple", 1)
MEDIUM = Band("medium", 2, ("plan", "critique"))
COMPLEX = Band("complex", 3, _FULL, level_cap="confirm")
CRITICAL = Band("critical", 4, _FULL, level_cap="confirm", confirms_plan=True)


@dataclass(frozen=True)
class Score:
    reasons: tuple[Reason, ...]

    @classmethod
    def of(cls, reasons: Iterable[Reason]) -> "Score":
        weightiest = sorted(reasons, key=lambda reason: -reason.points)
        # "Nothing sensitive is involved" would be untrue beside a reason that says otherwise.
        raised = {reason.dimension for reason in weightiest if reason.points}
        weightiest = [r for r in weightiest if r.points or r.dimension not in raised]
        return cls(
            tuple(
                reason
                for name in DIMENSIONS
                for reason in [r for r in weightiest if r.dimension == name][
                    :_REASONS_PER_DIMENSION
                ]
            )
        )

    @cached_property
    def dimensions(self) -> dict[str, int]:
        found = dict.fromkeys(DIMENSIONS, 0)
        for reason in self.reasons:
            found[reason.dimension] = max(found[reason.dimension], reason.points)
        return found

    @property
    def unassessed(self) -> list[str]:
        return [name for name in DIMENSIONS if all(r.dimension != name for r in self.reasons)]

    @cached_property
    def total(self) -> int:
        return sum(self.dimensions.values())

    @property
    def band(self) -> Band:
        total = self.total
        return (
            SIMPLE if total <= 2 else MEDIUM if total <= 5 else COMPLEX if total <= 8 else CRITICAL
        )


def score(risk: Mapping[str, int], data: Any) -> Score:
    return Score.of([*stated(risk), *found_in(data), *_sensitive_paths(data)])


def stated(risk: Mapping[str, int]) -> list[Reason]:
    return [Reason(name, points, MEANINGS[name][points]) for name, points in risk.items()]


def found_in(data: Any) -> Iterator[Reason]:
    for finding in safety.scan(data):
        if finding.category == Category.injection:
            facts = {"where": finding.where, "passage": finding.excerpt}
            yield Reason("clarity", 2, INJECTION, facts)
        elif finding.category != Category.noted:
            points = 1 if finding.category in (Category.personal, Category.regulated) else 2
            yield Reason(
                "security", points, FOUND, {"where": finding.where, "label": finding.label}
            )


def _sensitive_paths(data: Any) -> Iterator[Reason]:
    for path in dict.fromkeys(islice(_paths(data), _WORDS_READ_AS_PATHS)):
        if found := safety.sensitive_path(path):
            yield Reason("security", 2, FOUND, {"where": found.excerpt, "label": found.label})


def _paths(data: Any) -> Iterator[str]:
    for text, _key, _path in leaves(data):
        for word in text.split():
            if len(word) < 300 and ("/" in word or word.startswith(".")):
                yield word.strip("`'\"(),;:").rstrip(".")
