"""A run's events as the live view lists them: each action once, in its current state."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.audit.models import Event
from apps.runs import selectors
from apps.runs.models import Action, Run
from apps.runs.services import loading
from apps.wisunits.models import Unit

_SHOWN = 60
_UNSHOWN = (
    "run.acknowledged",
    "run.watched",
    "message.call",
    "message.undo",
    "message.acknowledged",
    "usage",
)

_HEADINGS = {
    "run.started": _("%(name)s started the run"),
    "run.paused": _("%(name)s paused the run"),
    "run.resumed": _("%(name)s resumed the run"),
    "run.stopped": _("%(name)s stopped the run"),
    "run.tripped": _("A check tripped"),
    "run.flagged": _("Signs of prompt injection"),
    "run.flag_cleared": _("%(name)s cleared the flag"),
    "run.rolled_back": _("%(name)s started a rollback"),
    "run.stop_lifted": _("%(name)s lifted the stop"),
    "run.succeeded": _("%(name)s finished the run"),
    "run.failed": _("%(name)s ended the run as failed"),
    "run.taken_over": _("%(name)s took over"),
    "run.handed_over": _("%(name)s handed over control"),
    "run.handed_back": _("%(name)s handed the run back"),
    "message.feedback": _("%(name)s gave feedback"),
    "question.asked": _("%(name)s asked"),
    "question.answered": _("%(name)s answered"),
    "question.declined": _("%(name)s declined to answer"),
    "question.expired": _("Nobody answered the question in time"),
    loading.EVENT: _("Loaded a unit"),
    "reasoning": _("Reasoning"),
    "plan": _("Made a plan"),
    "evidence": _("Evidence"),
    "checkpoint": _("Checkpoint"),
    "log": _("Log"),
}


@dataclass(frozen=True)
class Entry:
    event: Event
    action: Action | None
    unit: Unit | None

    @property
    def heading(self) -> str:
        return _HEADINGS.get(self.event.kind, self.event.kind) % {"name": self.event.actor}

    @property
    def unit_name(self) -> str:
        """Empty for a unit that not everyone may read, since everyone sees this page."""
        if self.unit is None or (self.unit.namespace.readers and not self.unit.namespace.is_public):
            return ""
        return str(self.unit)

    @property
    def attachment(self) -> Any:
        return None if self.event.kind == "plan" else self.event.data.get("data")


def entries(run: Run, *, before: int | None) -> tuple[list[Entry], int | None]:
    """The newest entries, and the number to go on from if there are earlier ones."""
    later_states = Q(kind__startswith="action.") & ~Q(kind="action.proposed")
    events = selectors.events(run.pk).exclude(later_states)
    events = events.exclude(kind__in=[*_UNSHOWN, "message.hand_back"])
    # A check that paused the run has its own entry, with the same words.
    events = events.exclude(kind="run.paused", actor_type="system")
    if before:
        events = events.filter(seq__lt=before)
    found = list(events.reverse()[: _SHOWN + 1])
    shown = found[:_SHOWN]
    ids = [event.subject_id for event in shown if event.subject_type == "action"]
    actions = {str(action.pk): action for action in selectors.brief(run.actions.filter(pk__in=ids))}
    loaded = {event.pk: event.data["wisunit_id"] for event in shown if event.kind == loading.EVENT}
    units = Unit.objects.select_related("namespace").in_bulk(loaded.values())
    earlier = shown[-1].seq if len(found) > _SHOWN else None
    return [
        Entry(event, actions.get(event.subject_id), units.get(loaded.get(event.pk)))
        for event in shown
    ], earlier
