"""An evolution's slow steps: measuring, asking the model, and comparing."""

import logging
import time
from contextlib import suppress
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.configuration import in_force
from apps.core import db, relay, sweeps, threads
from apps.core.access import SYSTEM, Caller
from apps.core.errors import Conflict, HubError
from apps.evolution import proposing
from apps.evolution.briefs import Unusable
from apps.evolution.comparison import Comparison
from apps.evolution.models import Evolution, Stage, Status
from apps.evolution.services import candidates, states, trials
from apps.inference import chat
from apps.verification import services as verification
from apps.verification.errors import OutOfTime

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 2
_PROPOSED_IN = (Stage.AWAITING_CANDIDATE, Stage.VERIFYING)


def due() -> QuerySet[Evolution]:
    return _with_work().filter(held_until=None)


def has_work(evolution: Evolution) -> bool:
    return evolution.held_until is not None or _with_work().filter(pk=evolution.pk).exists()


def advance(evolution_id: UUID) -> None:
    """Do all that is due, unless another worker has it."""
    if _take(evolution_id):
        with threads.beating(
            lambda: _renew(evolution_id),
            every=settings.WISHUB_LEASE_SECONDS / 3,
            hand_back=lambda: _let_go(evolution_id),
        ):
            _work(evolution_id, None)


def try_now(evolution_id: UUID) -> None:
    """For a caller who waits: what takes only a moment is done at once, and the rest is left."""
    if _take(evolution_id):
        _work(evolution_id, time.monotonic() + _PATIENCE_SECONDS)


def fail_the_abandoned() -> None:
    def fail(evolution_id: UUID) -> None:
        with states.changing(SYSTEM, evolution_id) as (_writer, evolution):
            if evolution.held_until is None or evolution.held_until > timezone.now():
                return
            if evolution.stage in _PROPOSED_IN:
                states.end(evolution, SYSTEM, error="Its worker stopped before it had finished.")
            else:
                db.change(evolution, held_until=None)

    sweeps.each(_open().filter(held_until__lte=timezone.now()), fail)


def _open() -> QuerySet[Evolution]:
    return Evolution.objects.filter(status=Status.IN_PROGRESS)


def _with_work() -> QuerySet[Evolution]:
    awaiting = Q(is_measured=False)
    if chat.is_set():
        own = in_force.by_domain("evolution_tries")
        awaiting |= Q(model_tries__lt=settings.WISHUB_EVOLUTION_TRIES) & ~Q(unit__domain__in=own)
        for domain, tries in own.items():
            awaiting |= Q(model_tries__lt=tries, unit__domain=domain)
    return _open().filter(
        (Q(stage=Stage.AWAITING_CANDIDATE) & awaiting)
        | Q(stage=Stage.VERIFYING, candidate__rows__isnull=True)
    )


@db.atomic()
def _take(evolution_id: UUID) -> bool:
    # The condition on this row's own column is what a rival's update is checked against.
    free = _open().filter(pk=evolution_id, held_until=None)
    return due().filter(pk=evolution_id).exists() and bool(
        free.update(held_until=threads.lease_end())
    )


@db.atomic()
def _renew(evolution_id: UUID) -> None:
    _open().filter(pk=evolution_id).update(held_until=threads.lease_end())


def _work(evolution_id: UUID, deadline: float | None) -> None:
    try:
        with suppress(OutOfTime):
            while _with_work().filter(pk=evolution_id).exists():
                _step(trials.Bench(states.fresh(evolution_id), deadline))
    except Unusable as cause:
        _fail(
            evolution_id, f"The model gave no usable candidate. {cause}", Stage.AWAITING_CANDIDATE
        )
    except (chat.ChatError, HubError) as cause:
        _fail(evolution_id, f"Its cases could not be run. {cause}", *_PROPOSED_IN)
    except Exception:
        logger.exception("Evolution %s failed", evolution_id)
        _fail(evolution_id, "The hub failed. Its log has the cause.", *_PROPOSED_IN)
    _let_go(evolution_id)


@db.atomic()
def _let_go(evolution_id: UUID) -> None:
    Evolution.objects.filter(pk=evolution_id).update(held_until=None)
    relay.stir("evolution", f"evolution/{evolution_id}")


def _step(bench: trials.Bench) -> None:
    evolution = bench.evolution
    if evolution.stage == Stage.VERIFYING:
        _compare(bench)
    elif not evolution.is_measured:
        _measure(bench)
    elif bench.deadline is not None:
        raise OutOfTime
    else:
        _propose(evolution)


def _measure(bench: trials.Bench) -> None:
    tests = [] if bench.obstacle() else bench.tests()
    baseline = bench.baseline(tests)
    with states.changing(SYSTEM, bench.evolution.pk) as (_writer, evolution):
        # A case may have come meanwhile.
        is_whole = bool(bench.obstacle()) or all(test.key in baseline for test in bench.tests())
        db.change(evolution, baseline=baseline, is_measured=is_whole)
        states.record(evolution, "measured", SYSTEM)


def _propose(evolution: Evolution) -> None:
    with db.atomic():
        db.change(evolution, model_tries=evolution.model_tries + 1)
        states.record(evolution, "model_asked", SYSTEM)
    proposal = proposing.propose(trials.brief(evolution))
    author = Caller("model", settings.WISHUB_LLM_MODEL[:150])
    try:
        candidates.store(author, evolution, proposal.updates, proposal.note)
    except Conflict:
        # Someone else's candidate came first, or the evolution has ended.
        return
    except HubError as error:
        raise Unusable(error.message) from None


def _compare(bench: trials.Bench) -> None:
    evolution, candidate = bench.evolution, bench.evolution.candidate
    assert candidate
    comparison = Comparison([])
    if not (untested := bench.obstacle()):
        baseline, comparison = bench.compare(candidate.version)
        untested = "network" if comparison.score is None else ""
        with db.atomic():
            db.change(evolution, baseline=baseline)
    candidates.compared(evolution.pk, candidate.pk, comparison, untested)
    verification.try_now(candidate.version)
    candidates.pass_on(evolution.pk)


def _fail(evolution_id: UUID, why: str, *if_at: Stage) -> None:
    with states.changing(SYSTEM, evolution_id) as (_writer, evolution):
        if evolution.stage in if_at:
            states.end(evolution, SYSTEM, error=why)
