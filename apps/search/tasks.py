"""Background work. Each job has a thread of its own, so it holds up neither Celery nor a sweep."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from celery import shared_task
from django.core.cache import cache

from apps.core import broker, threads
from apps.inference import embeddings
from apps.inference.errors import ModelError
from apps.search import selectors

logger = logging.getLogger(__name__)

_BUSY = "search:embedding"


def send_due() -> None:
    if selectors.segments_to_join():
        _queue(tidy)
    embedder = embeddings.configured()
    if embedder and not embedder.is_resting() and selectors.not_embedded(embedder.model).exists():
        _queue(embed)


@shared_task(name="search.tidy")
def tidy() -> None:
    from apps.search import segments

    _aside(tidy.name, segments.tidy)


@shared_task(name="search.embed")
def embed() -> None:
    _aside(embed.name, embed_waiting)


def embed_waiting() -> None:
    from apps.search import vectors

    embedder = embeddings.configured()
    # Only to spare other workers the same work. Without Redis, `add` gives None.
    if embedder is None or embedder.is_resting() or cache.add(_BUSY, True, timeout=30) is False:
        return
    try:
        while vectors.embed_some(embedder):
            cache.touch(_BUSY, timeout=30)
    except ModelError as error:
        logger.warning("Units wait to be embedded: %s", error)
    finally:
        cache.delete(_BUSY)


def _queue(task: Any) -> None:
    # Finding the broker down takes seconds.
    if not _is_running(task.name):
        _aside(f"{task.name}.queue", lambda: broker.queue_or_call(task))


def _aside(name: str, job: Callable[[], object]) -> None:
    if not _is_running(name):
        threads.start(name, job)


def _is_running(name: str) -> bool:
    return any(thread.name == f"wishub-{name}" for thread in threading.enumerate())
