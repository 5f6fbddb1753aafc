"""Storing an execution: its start, and its one ending."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django.utils import timezone

from apps.audit import services as audit
from apps.core import db, payloads, sweeps
from apps.core.access import SYSTEM, Caller
from apps.executions import errors, holding, hooks
from apps.executions.models import Execution
from apps.executions.running import Result
from apps.safety import storage

Status = Execution.Status


def begin(
    execution: Execution,
    actor: Caller,
    given: Sequence[Any],
    known: Mapping[str, str] | None = None,
) -> None:
    """`given` is the inputs, the arguments and standard input."""
    kept = storage.protect(list(given), context=execution.context, known=known)
    (execution.inputs, execution.args, execution.stdin) = kept.shown
    execution.sealed_given = kept.sealed
    execution.actor, execution.actor_type = actor.name, actor.type
    with db.atomic():
        execution.held_until = holding.held_until()
        execution.save(force_insert=True)
        _record("queued" if execution.status == Status.PENDING else "started", execution, actor)


@db.atomic()
def leave_queue(execution: Execution) -> bool:
    """False if it was given up while it waited."""
    waiting = Execution.objects.filter(pk=execution.pk, status=Status.PENDING)
    if is_ours := bool(waiting.update(status=Status.RUNNING)):
        _record("started", execution, SYSTEM)
    return is_ours


def finish(execution: Execution, result: Result) -> Execution:
    """The first ending stands."""
    kept = storage.protect(
        [result.outputs, result.error, result.logs, result.requests],
        context=execution.context,
        known=known_secrets(execution),
    )
    original = execution.replay_of
    differences = _differences(original, result) if original and result.sandbox else None
    with db.atomic():
        row = db.locked(Execution.objects.all()).get(pk=execution.pk)
        if row.has_ended:
            return row
        row.outputs, row.error, row.logs, row.requests = kept.shown
        row.sealed_result, row.error_code = kept.sealed, result.error_code
        row.status = Status.SUCCEEDED if result.ok else Status.FAILED
        row.sandbox, row.milliseconds = result.sandbox, result.milliseconds
        row.seed, row.clock, row.differences = result.seed, result.clock, differences
        row.finished_at, row.held_until = timezone.now(), None
        row.save()
        row.version = execution.version
        _record(row.status, row, SYSTEM, error_code=row.error_code, requests=len(row.requests))
        for hook in () if original else hooks.finished:
            hook(row)
    return row


def end_abandoned() -> None:
    """Never run again, since the code may have had an effect."""

    def end(execution_id: UUID) -> None:
        message = "The hub stopped before the execution ended."
        cut_off = Result(error=message, error_code=errors.CUT_OFF)
        finish(Execution.objects.get(pk=execution_id), cut_off)

    sweeps.each(Execution.objects.filter(held_until__lt=timezone.now()).order_by(), end)


def known_secrets(execution: Execution) -> dict[str, str]:
    return storage.secrets_in(execution.sealed_given, context=execution.context)


def _differences(original: Execution, result: Result) -> list[str]:
    def asked(requests: list[dict[str, Any]]) -> list[tuple[str, str]]:
        return sorted((request["method"], request["url"]) for request in requests)

    outputs, error, _logs, requests = original.whole_result()
    pairs = {
        "status": (original.error_code, result.error_code),
        "outputs": (payloads.canonical(outputs), payloads.canonical(result.outputs)),
        # The first line is the code's own. Any more is the hub's advice.
        "error": (error.partition("\n")[0], result.error.partition("\n")[0]),
        "requests": (asked(requests), asked(result.requests)),
    }
    return [name for name, (before, now) in pairs.items() if before != now]


def _record(what: str, execution: Execution, actor: Caller, **more: Any) -> None:
    data = {"wisunit_id": execution.unit_id, "version": execution.version.number}
    audit.record(
        f"execution.{what}",
        actor=actor,
        subject=("execution", execution.pk),
        agent_id=execution.actor if execution.actor_type == "agent" else "",
        data=data | {name: value for name, value in more.items() if value},
    )
