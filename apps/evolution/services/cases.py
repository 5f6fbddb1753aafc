"""Test cases, and the corrections that become them."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import crypto, db, limits, payloads
from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.evolution import selectors, tracing
from apps.evolution.models import Call, Case, Correction, Evolution, Status
from apps.evolution.services import feedback
from apps.executions.models import Execution
from apps.executions.services import can_run
from apps.runs import selectors as runs
from apps.runs.models import Action
from apps.safety import storage
from apps.safety.unmasking import BrokenMask, unmask
from apps.scheduling import built_in
from apps.scheduling import selectors as tasks
from apps.wisunits import registry
from apps.wisunits.models import Unit
from apps.wisunits.namespaces import Rights

MAX_CASES = 200

# Agents leave room for people's.
_MAX_FROM_AGENTS = 100
_HELD_OUT_EVERY = 3
_EXECUTIONS_TRACED = 20
_EDITED, _REJECTED = 2, 1


@dataclass(frozen=True)
class Suggestion:
    """The case that a correction stands for, whole."""

    input: Any
    expected: Any
    # The edit was traced to the unit's output, or the unit is prose. Else a person must write it.
    is_complete: bool
    is_traced: bool = False


def check(given: Any, expected: Any) -> None:
    if len(payloads.dumps([given, expected])) > limits.OUTPUT_BYTES:
        raise Invalid(_("A test case may be 256 KiB at most."), code="too_large")


def add(
    *, actor: Caller, ref: str, input: Any, expected: Any, known: dict[str, str] | None = None
) -> Case:
    """It replaces a case with the same input."""
    actor.require(Role.OPERATOR)
    unit = selectors.unit(actor, ref)
    Rights(actor).require_write(unit.namespace)
    case = _store(actor, unit, input, expected, known)
    assert case
    return case


def report(call: Call, input: Any, expected: Any) -> Case | None:
    """An agent's case is dropped if the unit has had one with that input, or has many."""
    agent = Caller("agent", call.agent_id)
    known = runs.bare_run(agent, call.run_id).secrets() if call.run_id else None
    return _store(agent, call.version.unit, input, expected, known)


def _store(
    actor: Caller, unit: Unit, input: Any, expected: Any, known: dict[str, str] | None
) -> Case | None:
    check(input, expected)
    case = Case(
        unit=unit, input_digest=crypto.digest(input), author=actor.name, author_type=actor.type
    )
    kept = storage.protect([input, expected], context=case.context, known=known)
    (case.input, case.expected), case.sealed = kept.shown, kept.sealed
    with db.atomic():
        registry.lock()
        earlier = unit.cases.filter(input_digest=case.input_digest).first()
        in_use = unit.cases.filter(is_removed=False)
        if actor.is_agent and (earlier or in_use.count() >= _MAX_FROM_AGENTS):
            return None
        if earlier is None and in_use.count() >= MAX_CASES:
            message = _("A unit has %(limit)d test cases at most. Remove one first.")
            raise Invalid(message % {"limit": MAX_CASES}, code="too_many_cases")
        is_example = any(test.input == input for test in selectors.examples(unit.head))
        is_third = (unit.cases.count() + 1) % _HELD_OUT_EVERY == 0
        case.pk = earlier.pk if earlier else None
        case.is_held_out = not is_example and (earlier.is_held_out if earlier else is_third)
        case.save()
        _changed("case_added", unit, case, actor)
    return case


@db.atomic()
def remove(*, actor: Caller, ref: str, case_id: int) -> Case:
    """The row stays, so that no agent reports the same case again."""
    actor.require(Role.OPERATOR)
    unit = selectors.unit(actor, ref)
    Rights(actor).require_write(unit.namespace)
    registry.lock()
    case = db.find(unit.cases.all(), pk=min(case_id, limits.MAX_INTEGER))
    if not case.is_removed:
        db.change(case, is_removed=True)
        _changed("case_removed", unit, case, actor)
    return case


def note_correction(action: Action, person: Caller) -> None:
    """It counts against a unit that the edit is traced to, or else the only one that was loaded."""
    if action.called_by or action.is_undo:
        return
    loads = [
        load for load in runs.loads_in(action.run) if load.unit.namespace_id != built_in.NAMESPACE
    ]
    made = [
        Correction.objects.get_or_create(action=action, version_id=load.version_id)[0]
        for load in sorted(loads, key=lambda load: load.version_id)
    ]
    for correction in made:
        correction.action = action
        if len(made) == 1 or suggestion(correction).is_traced:
            _blame(correction)


def make_case(*, actor: Caller, correction_id: int, **written: Any) -> Case:
    """`written` may replace the suggested `input` and `expected`."""
    actor.require(Role.OPERATOR)
    correction = db.find(selectors.corrections(actor), pk=min(correction_id, limits.MAX_INTEGER))
    suggested = suggestion(correction)
    if not suggested.is_complete and "expected" not in written:
        message = _("The hub cannot tell what the unit should have given. Write what was expected.")
        raise Invalid(f"expected: {message}", code="expected_needed")
    shown = masked(correction, suggested)
    try:
        # What the person wrote began as the masked suggestion.
        written = unmask(written, shown.secrets, original=shown.shown)
    except BrokenMask as error:
        raise Invalid(str(error), code="broken_mask") from None
    case = {"input": suggested.input, "expected": suggested.expected} | written
    known = _secrets(correction.action) | shown.secrets
    with db.atomic():
        made = add(actor=actor, ref=correction.version.unit_id, known=known, **case)
        correction.refresh_from_db(fields=["is_blamed"])
        db.change(correction, case=made)
        _blame(correction)
    return made


def masked(correction: Correction, suggested: Suggestion) -> storage.Kept:
    case = {"input": suggested.input, "expected": suggested.expected}
    return storage.protect(case, context="", known=_secrets(correction.action))


def suggestion(correction: Correction) -> Suggestion:
    action = correction.action
    executions = Execution.objects.filter(
        run_id=action.run_id,
        version=correction.version_id,
        status=Execution.Status.SUCCEEDED,
        script="",
        created_at__lt=action.created_at,
    )
    latest = list(executions[:_EXECUTIONS_TRACED])
    for execution in latest if action.edited else ():
        output = execution.whole_outputs()
        for expected in tracing.corrected(output, action.original_arguments, action.arguments):
            return Suggestion(execution.whole_given()[0], expected, True, is_traced=True)
    if latest:
        return Suggestion(latest[0].whole_given()[0], latest[0].whole_outputs(), False)
    if can_run(correction.version):
        return Suggestion({}, None, False)
    run = action.run
    asked = tasks.of_run(run).data if run.task_id else run.title
    if action.edited:
        return Suggestion(asked, {"tool": action.tool, "arguments": action.arguments}, True)
    return Suggestion(
        asked, f"It does not call {action.tool}({action.summary}). {action.comment}", True
    )


def _secrets(action: Action) -> dict[str, str]:
    return action.run.secrets() | action.secrets()


def _blame(correction: Correction) -> None:
    if correction.is_blamed:
        return
    action = correction.action
    db.change(correction, is_blamed=True)
    feedback.add(
        correction.version_id,
        Call.Source.CORRECTION,
        agent_id=action.agent_id,
        run_id=action.run_id,
        score=_EDITED if action.edited else _REJECTED,
        comment=action.comment,
    )


def _changed(what: str, unit: Unit, case: Case, actor: Caller) -> None:
    Evolution.objects.filter(unit=unit, status=Status.IN_PROGRESS).update(is_measured=False)
    audit.record(
        f"feedback.{what}",
        actor=actor,
        subject=("feedback", unit.pk),
        agent_id=actor.name if actor.is_agent else "",
        data={"case_id": case.pk},
    )
