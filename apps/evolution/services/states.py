"""The changes of an evolution that several services make. The caller holds the registry's lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.utils import timezone

from apps.approvals import selectors as approval_selectors
from apps.approvals import services as approvals
from apps.approvals.models import Status as Answer
from apps.audit import services as audit
from apps.core import db
from apps.core.access import Caller
from apps.evolution.models import Evolution, Stage, Status, Tally
from apps.verification import services as verification
from apps.wisunits import registry
from apps.wisunits.models import State


@contextmanager
def changing(
    actor: Caller, evolution_id: UUID | str
) -> Iterator[tuple[registry.Writer, Evolution]]:
    with registry.writing(actor) as writer:
        yield writer, fresh(evolution_id)


def fresh(evolution_id: UUID | str) -> Evolution:
    rows = Evolution.objects.select_related("unit__namespace", "base", "candidate__version")
    return rows.get(pk=evolution_id)


def move(evolution: Evolution, stage: Stage, kind: str, actor: Caller, **changes: Any) -> None:
    db.change(evolution, stage=stage, moved_at=timezone.now(), **changes)
    record(evolution, kind, actor)


def record(evolution: Evolution, kind: str, actor: Caller, **facts: Any) -> None:
    """Everyone reads the audit log, so it gets nothing of what the unit or its cases say."""
    audit.record(
        f"evolution.{kind}",
        actor=actor,
        subject=("evolution", evolution.pk),
        agent_id=actor.name if actor.is_agent else "",
        data={"wisunit_id": evolution.unit_id, "stage": evolution.stage} | facts,
    )


def refuse_candidate(evolution: Evolution, actor: Caller, why: str) -> None:
    _drop_candidate(evolution, actor, why)
    back: dict[str, Any] = {"candidate": None, "approval": None}
    move(evolution, Stage.AWAITING_CANDIDATE, "candidate_refused", actor, **back)


def end(evolution: Evolution, actor: Caller, *, error: str = "") -> None:
    """With an error, it failed. A version on trial is for the caller to release or withdraw."""
    _drop_candidate(evolution, actor, error)
    status = Status.FAILED if error else Status.COMPLETED
    move(evolution, Stage.DONE, status.value, actor, status=status, error=error, held_until=None)
    # Or the feedback that started this one would start another at once.
    unspent = Tally.objects.filter(version__unit=evolution.unit_id, is_spent=False)
    # Locked in the order in which feedback on a run locks them.
    list(db.locked(unspent).order_by("hour", "version_id").values_list("pk"))
    unspent.update(is_spent=True)


def _drop_candidate(evolution: Evolution, actor: Caller, why: str) -> None:
    for approval in db.locked(approval_selectors.pending(pk=evolution.approval_id)):
        approvals.close(approval, Answer.CANCELLED, actor=actor)
    if (candidate := evolution.candidate) and evolution.stage != Stage.ROLLING_OUT:
        db.change(candidate, refusal=why)
        db.change(candidate.version, state=State.DISCARDED)
        verification.abandon(candidate.version, actor=actor)
