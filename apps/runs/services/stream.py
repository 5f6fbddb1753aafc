"""A run's numbered events. The caller holds the run's lock, which keeps the numbers gapless."""

import hashlib
from typing import Any

from django.utils import timezone

from apps.audit import services as audit
from apps.core import db, payloads
from apps.core.access import Caller
from apps.policy import matching
from apps.runs.models import Action, Run
from apps.safety import spans

_LOGGED_ARGUMENT_BYTES = 16 * 1024


def record(
    kind: str,
    run: Run,
    actor: Caller,
    data: dict[str, Any] | None = None,
    *,
    about: Action | str = "run",
    **changes: Any,
) -> int:
    """Write the event and these changes to the run. `about` decides whose wait it ends."""
    db.change(run, last_seq=run.last_seq + 1, active_at=timezone.now(), **changes)
    subject = ("action", about.pk) if isinstance(about, Action) else (about, run.pk)
    audit.record(
        kind,
        actor=actor,
        subject=subject,
        agent_id=run.agent_id,
        run_id=run.pk,
        seq=run.last_seq,
        data=data,
    )
    return run.last_seq


def record_action(kind: str, action: Action, actor: Caller, **data: Any) -> None:
    facts: dict[str, Any] = {
        "action_id": str(action.pk),
        "tool": action.tool,
        "status": action.status,
    }
    if packs := packs_of(action):
        facts["packs"] = packs
    record(kind, action.run, actor, facts | data, about=action)


def packs_of(action: Action) -> list[str]:
    """The domain packs whose rules it met, or whose data is in its arguments or its result."""
    named = action.risk.get("packs", [])
    if action.sealed_result and (in_force := matching.held().packs):
        masked = spans.masked_kinds([action.output, action.error])
        return sorted({*named, *in_force.concerned(masked, ())})
    return list(named)


def terms_of(action: Action) -> dict[str, Any]:
    """What the chain vouches for. Long arguments are stored once, and named here by their hash."""
    text = payloads.dumps(action.arguments)
    if len(text) <= _LOGGED_ARGUMENT_BYTES:
        arguments = {"arguments": action.arguments}
    else:
        arguments = {"arguments_sha256": hashlib.sha256(text.encode()).hexdigest()}
    return arguments | {"risk": action.risk["score"], "verdict": action.verdict}


def note_contact(run: Run, agent: Caller) -> None:
    """The reply to this request tells the agent of the run's status."""
    if not run.acknowledged and agent.name == run.agent_id:
        record(
            "run.acknowledged", run, agent, {"status": run.status}, about="note", acknowledged=True
        )
