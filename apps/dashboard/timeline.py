"""A run's events as the live view lists them: each action once, in its current state."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.audit.models import Event
from apps.dashboard import stored
from apps.runs import selectors
from apps.runs.models import Action, Phase, Run
from apps.runs.services import loading
from apps.wisunits.models import Unit

_SHOWN = 60
_UNSHOWN = (
    "run.acknowledged",
    "run.watched",
    "message.call",
    "message.undo",
    "message.plan",
    "message.backtrack",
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
    "run.reopened": _("%(name)s had the task tried again"),
    "run.backtracked": _("A test failed, so the run went back to its last checkpoint"),
    "attempt.started": _("%(name)s started a new attempt"),
    "attempt.failed": _("The attempt failed"),
    "attempt.released": _("%(name)s gave the task back"),
    "attempt.in_review": _("The result lacks evidence, and goes to a person"),
    "action.replayed": _("Not repeated: an earlier attempt's call answered"),
    "plan.proposed": _("%(name)s asked to have its plan confirmed"),
    "plan.confirmed": _("%(name)s confirmed the plan"),
    "plan.changed": _("%(name)s changed the plan"),
    "plan.expired": _("Nobody confirmed the plan in time"),
    "phase": _("Phase"),
    "options": _("Weighed options"),
    "critique": _("Self-critique"),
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
    def text(self) -> str:
        if self.event.kind == "phase":
            return str(Phase(self.event.data["text"]).label)
        text = str(self.event.data.get("text") or "")
        # The kinds without a dot are the agent's own words.
        return stored.translated(text) if "." in self.event.kind else text

    @property
    def options(self) -> list[dict[str, Any]]:
        """Those of an `options` event that has the documented shape."""
        data = self.event.data["data"] if self.event.kind == "options" else None
        listed = data.get("options") if isinstance(data, dict) else None
        if not isinstance(listed, list) or not all(
            isinstance(o, dict) and "name" in o for o in listed
        ):
            return []
        assert data is not None
        return [
            option | {"is_chosen": option["name"] == data.get("chosen")} for option in listed[:10]
        ]

    @property
    def attachment(self) -> Any:
        return None if self.event.kind == "plan" or self.options else self.event.data.get("data")


def entries(run: Run, *, before: int | None) -> tuple[list[Entry], int | None]:
    """The newest entries, and the number to go on from if there are earlier ones."""
    later_states = Q(kind__startswith="action.") & ~Q(
        kind__in=["action.proposed", "action.replayed"]
    )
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
