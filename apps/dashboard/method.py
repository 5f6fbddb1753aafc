"""How a task is scored, what its band asks of its agent, and how much of that has been done."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from apps.policy.reasons import DIMENSIONS
from apps.runs import selectors as runs
from apps.scheduling import evidence, scoring
from apps.scheduling.models import Task
from apps.scheduling.services import protocol

BANDS = {
    "simple": pgettext_lazy("band", "Simple"),
    "medium": pgettext_lazy("band", "Medium"),
    "complex": pgettext_lazy("band", "Complex"),
    "critical": pgettext_lazy("band", "Critical"),
}
_QUESTIONS = {
    "scope": _("How much does it touch?"),
    "dependencies": _("Does it need anything new?"),
    "reversibility": _("Can it be undone?"),
    "security": _("Is anything sensitive involved?"),
    "clarity": _("How clear is it?"),
}
_EXPECTED = {
    "plan": _("A plan"),
    "options": _("Two or three options, with trade-offs"),
    "critique": _("A self-critique"),
}


@dataclass(frozen=True)
class Method:
    score: scoring.Score
    # What the band asks for, and whether it is there.
    checklist: list[tuple[str, bool]]
    evidence: evidence.Weighed

    @property
    def band(self) -> str:
        return str(BANDS[self.score.band.name])

    @property
    def rows(self) -> list[dict[str, Any]]:
        score = self.score
        return [
            {
                "name": DIMENSIONS[name],
                "points": points,
                "reasons": [_sentence(r) for r in score.reasons if r.dimension == name],
            }
            for name, points in score.dimensions.items()
        ]


def of(task: Task) -> Method:
    band, run, weighed = task.score.band, task.run, protocol.evidence_of(task)
    kinds = [*band.expects, "plan.proposed"]
    notes = runs.events(run.pk).filter(kind__in=kinds).order_by() if run else None
    reported = set(notes.values_list("kind", flat=True).distinct()) if notes is not None else set()
    reported = {kind.partition(".")[0] for kind in reported}
    checklist = [(str(_EXPECTED[kind]), kind in reported) for kind in band.expects]
    if band.confirms_plan:
        checklist.append(
            (gettext("A person confirms the plan"), bool(run and not run.plan_obstacle))
        )
    needed = gettext("Evidence: %(level)s") % {"level": evidence.LEVELS[band.evidence_level]}
    has_finished = task.evidence is not None or band.evidence_level > 1
    checklist.append((needed, has_finished and weighed.suffices(band.evidence_level)))
    return Method(task.score, checklist, weighed)


def questions() -> list[tuple[str, str, list[str]]]:
    return [
        (name, str(question), [gettext(meaning) for meaning in scoring.MEANINGS[name]])
        for name, question in _QUESTIONS.items()
    ]


def _sentence(reason: scoring.Reason) -> str:
    label = {"label": gettext(reason.facts["label"])} if "label" in reason.facts else {}
    return gettext(reason.template) % (reason.facts | label)
