"""The routes for machines that watch the hub."""

import hashlib
import threading

from cachetools import TTLCache
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from apps.core import access, draining
from apps.core.api import KeyAuthentication, Success, View
from apps.core.errors import Forbidden, NotAuthenticated
from apps.monitoring import processes
from apps.monitoring.serializers import HealthOutput

_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"

# Keys are checked in the database. While that is down, those that scraped here lately still may.
_scrapers: TTLCache[bytes, access.Caller] = TTLCache(100, 3600)
_scrapers_lock = threading.Lock()


class HealthView(View):
    authentication_classes = ()

    @extend_schema(
        operation_id="health", summary="200 when the hub can serve.", responses=HealthOutput
    )
    def get(self, request: Request) -> Success:
        if draining.announced.is_set():
            raise draining.refusal()
        return Success(
            {
                "version": settings.WISHUB_VERSION,
                "database": connection.vendor,
                "deployment": "production" if settings.WISHUB_REDIS_URL else "embedded",
                "sweeping": processes.are_sweeping(),
            }
        )


class PrometheusView(View):
    authentication_classes = ()
    schema = None

    def get(self, request: Request) -> HttpResponse:
        # Commands and workers never need the library.
        from apps.monitoring import exposition

        headers = request.headers
        key = access.key_in(headers.get("Authorization", ""), headers.get("X-WisHub-API-Key", ""))
        digest = hashlib.sha256(key.encode()).digest()
        try:
            caller = _admit(request, digest)
            request.auth = caller
            text = exposition.render(with_database=True)
        except (OperationalError, InterfaceError):
            with _scrapers_lock:
                known = _scrapers.get(digest)
            if known is None or (known.expires_at and known.expires_at <= timezone.now()):
                raise
            text = exposition.render(with_database=False)
        return HttpResponse(text, _PROMETHEUS_TEXT, headers={"Cache-Control": "no-store"})


def _admit(request: Request, digest: bytes) -> access.Caller:
    try:
        caller = KeyAuthentication().authenticate(request)[1]
        caller.require(access.Role.VIEWER)
        caller.require_scope("system.get")
    except (NotAuthenticated, Forbidden):
        with _scrapers_lock:
            _scrapers.pop(digest, None)
        raise
    with _scrapers_lock:
        _scrapers[digest] = caller
    return caller
