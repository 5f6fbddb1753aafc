"""What a task's run reports of its method: checkpoints, evidence, and tests that fail."""

from datetime import datetime
from typing import Any

from django.utils import timezone

from apps.core import db, payloads
from apps.core.access import SYSTEM, Caller
from apps.runs import hooks
from apps.runs import selectors as runs
from apps.runs.models import Action, ActionStatus, Message, Phase, Run
from apps.runs.services import messages, rollback, stream
from apps.safety import storage
from apps.scheduling import evidence, selectors
from apps.scheduling.models import Task

_MAX_CLAIMS = 200


def noted(run: Run, note: hooks.Note, actor: Caller) -> None:
    if not run.task_id or note.kind not in ("checkpoint", "evidence"):
        return
    task = selectors.of_run(run)
    if note.kind == "checkpoint":
        where = {"seq": run.last_seq, "at": timezone.now().isoformat()}
        where |= {"text": payloads.shorten(note.text, 300), "step": run.step}
        sealed = storage.seal(note.whole_data, context=task.context)
        db.change(task, checkpoint=where | {"progress": run.progress}, sealed_checkpoint=sealed)
        return
    if not task.has_evidence:
        db.change(task, has_evidence=True)
    if isinstance(note.data, dict) and note.data.get("passed") is False and task.checkpoint:
        _backtrack(task, run, note.text)


def weigh(task: Task, result: Any) -> evidence.Weighed:
    """The evidence so far, with the links in this masked result."""
    has_links = any("://" in text for text in payloads.strings(result))
    if task.run is None or not (task.has_evidence or has_links):
        return evidence.Weighed([])
    events = runs.events(task.run.pk).filter(kind="evidence").reverse()[:_MAX_CLAIMS]
    claims = [
        evidence.Claim(e.data["text"], _fields(e.data["data"]), e.created_at)
        for e in reversed(list(events))
    ]
    started = task.run.actions.exclude(started_at=None).exclude(status=ActionStatus.CANCELLED)
    started = started.defer("sealed_arguments", "sealed_result")
    loaded = [load.unit for load in runs.loads_in(task.run)]
    names = {name for unit in loaded for name in (unit.pk, unit.name, str(unit))}
    return evidence.weigh(claims, result, [_call(action) for action in started], names)


def evidence_of(task: Task) -> evidence.Weighed:
    if task.evidence is None:
        return weigh(task, None)
    return evidence.Weighed([evidence.Item(**item) for item in task.evidence])


def _backtrack(task: Task, run: Run, why: str) -> None:
    """The writes since the checkpoint are undone where they can be, and the agent is told."""
    where = task.checkpoint
    since = rollback.plan(run, since=datetime.fromisoformat(where["at"]))
    facts = rollback.send_undos(run, since, SYSTEM)
    back = {"step": where["step"], "progress": where["progress"], "phase": Phase.REFINE}
    said = {"checkpoint": where["seq"], "text": where["text"]}
    stream.record("run.backtracked", run, SYSTEM, facts | said, **back)
    data = facts | {"checkpoint": task.whole_checkpoint()}
    messages.send(run, Message.Kind.BACKTRACK, SYSTEM, text=why, data=data)


def _fields(data: Any) -> dict[str, Any]:
    return data if isinstance(data, dict) else {"steps": data} if isinstance(data, list) else {}


def _call(action: Action) -> evidence.Call:
    assert action.started_at is not None
    return evidence.Call(
        action_id=str(action.pk),
        tool=action.tool,
        commands=action.risk.get("commands", ()),
        arguments=action.arguments,
        output=action.output,
        succeeded=action.status == ActionStatus.SUCCEEDED,
        is_write=action.is_write,
        reaches_outside=action.risk["dimensions"]["dependencies"] > 0,
        started_at=action.started_at,
    )
