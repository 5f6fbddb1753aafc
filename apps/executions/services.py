"""Running a unit's code: for a caller who waits, on the sandbox's threads, or as a trial."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.db import connection
from django.utils.translation import gettext as _

from apps import sandbox
from apps.audit import erasing
from apps.core.access import AGENT, Caller, Role
from apps.core.errors import Conflict, HubError
from apps.executions import errors, holding, hooks, running, selectors, traces
from apps.executions.declared import can_run, egress_of
from apps.executions.models import Execution
from apps.executions.running import Result
from apps.wisunits.models import State, Version

__all__ = ["Result", "can_run", "egress_of", "execute", "replay", "start", "try_out"]

logger = logging.getLogger(__name__)

# Most code ends within this, and its caller then needs no second turn.
_MOMENT = 0.25


@dataclass(frozen=True)
class _Work:
    execution: Execution
    actor: Caller
    given: Sequence[Any]
    job: sandbox.Job
    outside: running.Outside
    known: Mapping[str, str] | None = None


def execute(
    *,
    actor: Caller,
    ref: str,
    inputs: Any,
    version: str | None = None,
    timeout: float | None = None,
    script: str = "",
    args: Sequence[str] = (),
    stdin: str = "",
    run_id: UUID | None = None,
    gated: bool = False,
) -> Execution:
    """Run it on this thread, outside any transaction. Code that fails gives a failed execution.

    `gated` says that the gate allowed this call, so that an agent may use the unit's egress.
    """
    work = _prepare(actor, ref, inputs, version, timeout, script, args, stdin, gated)
    work.execution.run_id = run_id
    ended = _run_here(work)
    if ended.error_code == errors.NoSandbox.code:
        raise errors.NoSandbox(ended.error, details={"execution_id": str(ended.pk)})
    return ended


def start(
    *,
    actor: Caller,
    ref: str,
    inputs: Any,
    version: str | None = None,
    timeout: float | None = None,
    script: str = "",
    args: Sequence[str] = (),
    stdin: str = "",
    known: Mapping[str, str] | None = None,
    run_id: UUID | None = None,
) -> UUID:
    """Run it on the sandbox's threads. `known` has secrets to mask that no detector would find."""
    if run_id:
        for hook in hooks.in_run:
            version = hook(actor, run_id, ref, version)
    work = _prepare(actor, ref, inputs, version, timeout, script, args, stdin, False)
    work.execution.run_id = run_id
    return _queue(replace(work, known=known))


def replay(*, actor: Caller, execution_id: UUID) -> UUID:
    """Start the same version again, against what the trace recorded and with no network."""
    actor.require(Role.OPERATOR, AGENT)
    original = selectors.execution(actor, execution_id)
    erasing.require_whole(original.erased_at)
    if original.seed is None:
        message = _("Only an execution whose code ran to an end can be replayed.")
        raise Conflict(message, code="no_trace")
    version = Version.objects.get(pk=original.version_id)
    inputs, args, stdin = given = original.whole_given()
    job = running.job_for(
        version, inputs, timeout=original.timeout, script=original.script, args=args, stdin=stdin
    )
    requests = original.whole_result()[-1]
    outside = sandbox.Replayer(seed=original.seed, clock=original.clock, requests=requests)
    execution = _new(version, job, "blocked")
    execution.replay_of = original
    job, known = replace(job, sandbox=original.sandbox), traces.known_secrets(original)
    return _queue(_Work(execution, actor, given, job, outside, known))


def try_out(
    version: Version, inputs: Any, *, timeout: float | None = None, offline: bool = False
) -> Result:
    """Store nothing. Inputs that the schema refuses are a failed result; no sandbox raises."""
    try:
        job = running.job_for(version, inputs, timeout=timeout)
    except errors.BadInput as error:
        return Result(error=error.message, error_code=error.code)
    reason = "This trial has no network." if offline else ""
    return running.run(version, job, running.recorder_for(version, blocked_because=reason))


def _prepare(
    actor: Caller,
    ref: str,
    inputs: Any,
    which: str | None,
    timeout: float | None,
    script: str,
    args: Sequence[str],
    stdin: str,
    gated: bool,
) -> _Work:
    actor.require(Role.OPERATOR, AGENT)
    version = selectors.version(actor, ref, which)
    job = running.job_for(version, inputs, timeout=timeout, script=script, args=args, stdin=stdin)
    reason = _why_offline(actor, version, gated)
    execution = _new(version, job, "blocked" if reason else egress_of(version))
    outside = running.recorder_for(version, blocked_because=reason)
    return _Work(execution, actor, [inputs, list(args), stdin], job, outside)


def _why_offline(actor: Caller, version: Version, gated: bool) -> str:
    if egress_of(version) == "blocked":
        return ""
    if version.state != State.PUBLISHED and (actor.is_agent or version.needs_a_person):
        # Or an agent could write itself a policy.
        return "A draft that an agent or a model wrote, or that an agent runs, has no network."
    if actor.is_agent and not gated:
        return "An agent's call has no network unless it went through the gate."
    return ""


def _new(version: Version, job: sandbox.Job, egress: str) -> Execution:
    return Execution(
        unit_id=version.unit_id,
        version=version,
        status=Execution.Status.RUNNING,
        script=job.script,
        timeout=job.limits.seconds,
        egress=egress,
    )


def _queue(work: _Work) -> UUID:
    execution = work.execution
    if connection.in_atomic_block:
        # No other thread could see its row.
        return _run_here(work).pk
    place = holding.Place()
    try:
        if not place.is_first_in_line:
            execution.status = Execution.Status.PENDING
        traces.begin(execution, work.actor, work.given, work.known)
    except BaseException:
        place.leave()
        raise
    done = place.start(execution.pk, lambda: _run_in_turn(work))
    # Not behind others, so that no more request threads wait than there are slots.
    if place.is_first_in_line:
        done.wait(_MOMENT)
    return execution.pk


def _run_here(work: _Work) -> Execution:
    traces.begin(work.execution, work.actor, work.given, work.known)
    with holding.held(work.execution.pk):
        return _run(work)


def _run_in_turn(work: _Work) -> None:
    if work.execution.status == Execution.Status.RUNNING or traces.leave_queue(work.execution):
        _run(work)


def _run(work: _Work) -> Execution:
    try:
        result = running.run(work.execution.version, work.job, work.outside)
    except HubError as error:
        result = Result(error=error.message, error_code=error.code)
    except Exception:
        logger.exception("The sandbox failed on execution %s", work.execution.pk)
        message = "The sandbox failed. The hub's log has the cause."
        result = Result(error=message, error_code=errors.CUT_OFF, requests=work.outside.requests)
    return traces.finish(work.execution, result)
