"""Hands due evolutions to Celery. A message that is lost is sent again."""

from uuid import UUID

from cachetools import TTLCache
from celery import shared_task

from apps.core import broker, threads
from apps.evolution.models import Evolution, Status
from apps.evolution.services import work

_AT_ONCE = 4
_sent: TTLCache[UUID, bool] = TTLCache(1000, 5)


@shared_task(name="evolution.advance")
def advance(evolution_id: str) -> None:
    threads.start("evolution", lambda: work.advance(UUID(evolution_id)))


def send_due() -> None:
    if not (due := list(work.due().order_by("moved_at").values_list("pk", flat=True)[:_AT_ONCE])):
        return
    at_work = Evolution.objects.filter(status=Status.IN_PROGRESS, held_until__isnull=False)
    for evolution_id in due[: max(0, _AT_ONCE - at_work.count())]:
        if evolution_id not in _sent:
            _sent[evolution_id] = True
            broker.queue_or_call(advance, str(evolution_id))
