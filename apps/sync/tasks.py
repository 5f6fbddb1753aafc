"""A sync may take minutes, so each gets a thread beside Celery's pool."""

from functools import partial
from uuid import UUID

from celery import shared_task
from django.utils import timezone

from apps.core import broker, threads
from apps.sync import calling, held
from apps.sync.models import Peer

EVERY_SECONDS = 15


def send_due() -> None:
    """Starts what is scheduled, and what a lost message or a killed process has left."""
    if not (peers := list(Peer.objects.values_list("pk", "due_at"))):
        return
    held.follow_reviews()
    for pk, due_at in peers:
        if due_at and due_at <= timezone.now():
            calling.start_scheduled(pk)
    for sync_id in calling.unattended().values_list("pk", flat=True):
        threads.start("sync", partial(calling.carry_out, sync_id))


def send(sync_id: UUID) -> None:
    broker.queue(begin, str(sync_id))


@shared_task(name="sync.begin")
def begin(sync_id: str) -> None:
    threads.start("sync", partial(calling.carry_out, UUID(sync_id)))
