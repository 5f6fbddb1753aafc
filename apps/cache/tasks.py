from celery import shared_task

from apps.cache import directory, stores
from apps.cache.stores.disk import Disk


@shared_task(name="cache.prune")
def prune() -> None:
    """Remove what has expired. Memory and Redis do that by themselves."""
    directory.prune()
    for store in stores.current().at.values():
        if isinstance(store, Disk):
            store.prune()
