"""Liveness and readiness. They skip Django, since a prober names no host that the hub knows."""

import asyncio

from django.db import connection
from django.http import HttpResponse, JsonResponse

from apps.core import draining, pool
from apps.core.errors import Unavailable
from apps.core.failures import error_response, explain

_PATIENCE_SECONDS = 5


async def _live() -> HttpResponse:
    return JsonResponse({"status": "success", "data": {"live": True}})


async def ready() -> HttpResponse:
    if draining.announced.is_set():
        return error_response(draining.refusal())
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await pool.run(_ask_database)
    except TimeoutError:
        message = f"No thread reached the database within {_PATIENCE_SECONDS} s."
        return error_response(Unavailable(message))
    except Exception as error:
        return error_response(explain(error))
    return JsonResponse({"status": "success", "data": {"ready": True}})


def _ask_database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


PROBES = {"/health/live": _live, "/health/ready": ready}
