import threading
from uuid import UUID

from celery import shared_task

from apps.core import broker, threads
from apps.notifications import selectors, sending


@shared_task(name="notifications.send_due")
def deliver(channel_id: str) -> None:
    """Sends on a thread of the channel's own, as two silent servers could fill Celery's pool."""
    name = f"channel-{channel_id}"
    if all(thread.name != f"wishub-{name}" for thread in threading.enumerate()):
        threads.start(name, lambda: sending.send_due(UUID(channel_id)))


def send_due() -> None:
    """Finds channels with work: new, due again, or left by a sender that died."""
    for channel_id in selectors.channels_with_work():
        broker.queue_or_call(deliver, str(channel_id))
