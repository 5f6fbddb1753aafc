"""The fixed threads that do a server's database work. Each keeps one connection."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from django.conf import settings
from django.db import close_old_connections

T = TypeVar("T")


async def run(job: Callable[[], T]) -> T:
    return await asyncio.wrap_future(_threads().submit(_work, job))


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(settings.WISHUB_THREADS, thread_name_prefix="wishub-pool")


def _work(job: Callable[[], T]) -> T:
    close_old_connections()
    # A new context, so that one request's language is not the next one's.
    return contextvars.Context().run(job)
