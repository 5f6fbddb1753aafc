"""A generation's slow part, and the sweep that follows its draft's checks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.agents.models import Agent
from apps.core import db, sweeps, threads
from apps.core.access import SYSTEM, Caller
from apps.core.errors import Forbidden, HubError
from apps.generation import drafting, errors, services
from apps.generation.models import Generation, Status
from apps.inference import chat
from apps.verification import services as verification
from apps.verification.models import OPEN, Review
from apps.verification.models import Status as ReviewStatus
from apps.wisunits import contents
from apps.wisunits import selectors as units
from apps.wisunits import services as registry
from apps.wisunits.models import ReviewLevel, State, Version

logger = logging.getLogger(__name__)


def draft(generation_id: UUID) -> None:
    """Nothing happens if another worker has taken it."""
    if (generation := _take(generation_id)) is None:
        return
    error = ""
    with threads.beating(
        lambda: _renew(generation_id),
        every=settings.WISHUB_LEASE_SECONDS / 3,
        hand_back=lambda: _hand_back(generation_id),
    ):
        try:
            if version := _save(generation, drafting.document_for(generation)):
                verification.try_now(version)
        except (drafting.Unusable, chat.ChatError) as cause:
            error = f"The model gave no usable draft. {cause}"
        except HubError as cause:
            error = f"The draft could not be saved. {cause.message}"
        except Exception:
            logger.exception("Generation %s failed", generation_id)
            error = "The hub failed. Its log has the cause."
    with _if_running(generation_id) as running:
        if running:
            _end(running, error)


def tidy() -> None:
    """End those whose worker has died, or whose draft the hub has checked by now."""

    def look_at(generation_id: UUID) -> None:
        with _if_running(generation_id) as running:
            if running and not (running.held_until and running.held_until > timezone.now()):
                _end(running, "Its worker stopped before it had finished.")

    running = Generation.objects.filter(finished_at=None, status=Status.RUNNING)
    is_checked = Q(held_until=None) & ~Q(version__in=_under_check())
    sweeps.each(running.filter(Q(held_until__lte=timezone.now()) | is_checked), look_at)


@db.atomic()
def _take(generation_id: UUID) -> Generation | None:
    generation = db.locked(Generation.objects.all()).filter(pk=generation_id).first()
    if generation is None or generation.status != Status.PENDING:
        return None
    model = settings.WISHUB_LLM_MODEL[:150]
    db.change(generation, status=Status.RUNNING, held_until=threads.lease_end(), model=model)
    services.record(generation, "started", SYSTEM, model=model)
    return generation


@db.atomic()
def _renew(generation_id: UUID) -> None:
    running = Generation.objects.filter(pk=generation_id, status=Status.RUNNING)
    running.update(held_until=threads.lease_end())


def _hand_back(generation_id: UUID) -> None:
    with _if_running(generation_id) as running:
        if running:
            status = Status.RUNNING if running.version_id else Status.PENDING
            db.change(running, status=status, held_until=None)


@contextmanager
def _if_running(generation_id: UUID) -> Iterator[Generation | None]:
    with db.atomic():
        generation = db.locked(Generation.objects.all()).get(pk=generation_id)
        yield generation if generation.status == Status.RUNNING else None


def _save(generation: Generation, document: dict[str, Any]) -> Version | None:
    """The new draft. There is none for an exact copy, or if the sweep has given this worker up."""
    requester, author = _requester(generation), Caller("model", generation.model)
    copies = units.units(requester, digest=contents.changed(None, document).digest)
    copy = copies.order_by("created_at").first()
    with _if_running(generation.pk) as running:
        if running is None:
            return None
        if copy:
            saved = registry.Saved(copy, copy.head, unchanged=True)
        else:
            given = document | {"namespace": generation.namespace_id}
            note = f"Generated for {requester.name}."
            saved = registry.create_for(requester=requester, author=author, given=given, note=note)
        db.change(running, version=saved.version, is_copy=saved.unchanged)
        services.record(running, "drafted", author, unit=saved.unit.pk, existing=saved.unchanged)
    return None if saved.unchanged else saved.version


def _requester(generation: Generation) -> Caller:
    """With the rights that they have now."""
    name = generation.requester
    if generation.requester_type == "agent":
        if Agent.objects.filter(pk=name, is_active=True).exists():
            return Caller("agent", name)
    elif person := User.objects.filter(username=name, is_active=True).first():
        return person.as_caller()
    raise Forbidden(f"{name} may no longer use this hub.")


def _end(generation: Generation, error: str) -> None:
    """Once a draft is saved, its verification goes on without this worker."""
    if (version := generation.version) is None:
        services.end(generation, error=error, code=errors.NO_DRAFT)
    elif version.state != State.DRAFT:
        services.end(generation)
    elif _under_check().filter(version=version).exists():
        db.change(generation, held_until=None)
    elif refusals := verification.clearance(version).refusals:
        services.end(generation, error=" ".join(refusals), code=errors.NOT_VERIFIED)
    else:
        services.end(generation)


def _under_check() -> "QuerySet[Review, Any]":
    """The drafts that the hub itself has yet to review. People take too long to wait for."""
    is_due = Q(status=ReviewStatus.PENDING) | Q(held_until__isnull=False)
    own = Review.objects.filter(
        status__in=OPEN, level__in=[ReviewLevel.AUTOMATIC, ReviewLevel.MODELS]
    )
    return own.filter(is_due, version__state=State.DRAFT).values("version")
