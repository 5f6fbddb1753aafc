"""Hands waiting generations to Celery. A message that is lost is sent again."""

from uuid import UUID

from cachetools import TTLCache
from celery import shared_task

from apps.core import broker, threads
from apps.generation import work
from apps.generation.models import Generation, Status

_AT_ONCE = 4
_sent: TTLCache[UUID, bool] = TTLCache(1000, 5)


@shared_task(name="generation.draft")
def draft(generation_id: str) -> None:
    threads.start("generation", lambda: work.draft(UUID(generation_id)))


def send_due() -> None:
    unfinished = Generation.objects.filter(finished_at=None)
    waiting = unfinished.filter(status=Status.PENDING).order_by("created_at")
    if not (due := list(waiting.values_list("pk", flat=True)[:_AT_ONCE])):
        return
    room = _AT_ONCE - unfinished.filter(held_until__isnull=False).count()
    for generation_id in due[: max(0, room)]:
        if generation_id not in _sent:
            _sent[generation_id] = True
            broker.queue_or_call(draft, str(generation_id))
