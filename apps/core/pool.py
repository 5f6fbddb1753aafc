"""The fixed threads that do a server's database work. Each keeps one connection."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from django.conf import settings
from django.db import close_old_connections

from apps.core import visits

T = TypeVar("T")


async def run(job: Callable[[], T]) -> T:
    return await asyncio.wrap_future(_threads().submit(_work, job, visits.current.get()))


def waiting() -> int:
    return _threads()._work_queue.qsize()


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(settings.WISHUB_THREADS, thread_name_prefix="wishub-pool")


def _work(job: Callable[[], T], visit: visits.Visit | None) -> T:
    close_old_connections()
    # A new context, so that one request's language is not the next one's.
    context = contextvars.Context()
    context.run(visits.current.set, visit)
    return context.run(job)
