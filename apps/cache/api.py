from typing import Any

from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from apps.cache import serializers as shapes
from apps.cache import services
from apps.cache.errors import unexpected_as
from apps.cache.services import USERS
from apps.core.access import Caller, Role
from apps.core.api import Success, View, route
from apps.core.serializers import present

_UNKNOWN = "CACHE_999"
_INVALIDATED = "The key was invalidated."


class _Told(dict[str, Any]):
    """Data with a `message` to go beside it. The socket carries the data alone."""

    def __init__(self, data: dict[str, Any], message: str) -> None:
        super().__init__(data)
        self.message = message


class _Telling(View):
    def finalize_response(
        self, request: Request, response: Response, *args: Any, **kwargs: Any
    ) -> Response:
        if isinstance(response, Success):
            response.data["message"] = response.data["data"].message
        return super().finalize_response(request, response, *args, **kwargs)


class SetView(_Telling):
    @route("cache.set", who=USERS, body=shapes.CacheSetInput, returns=shapes.CacheSetOutput)
    @unexpected_as(_UNKNOWN)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Keep a value under a key of the caller's own."""
        data = services.put(actor=caller, **given)
        return _Told(data, _INVALIDATED if "action" in data else "The value was cached.")


class GetView(View):
    @route("cache.get", who=USERS, body=shapes.CacheKeyInput, returns=shapes.CacheValueOutput)
    @unexpected_as(_UNKNOWN)
    def post(self, caller: Caller, **given: Any) -> Any:
        """A cached value, from one cache level or from the first that has it."""
        return services.get(actor=caller, **given)


class InvalidateView(_Telling):
    @route("cache.invalidate", who=USERS, body=shapes.CacheKeyInput, returns=shapes.CacheKeyOutput)
    @unexpected_as(_UNKNOWN)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Take a key out of one cache level or all, on every server."""
        return _Told(services.invalidate(actor=caller, **given), _INVALIDATED)


class PrewarmView(_Telling):
    @route(
        "cache.prewarm", who=USERS, body=shapes.CachePrewarmInput, returns=shapes.CachePrewarmOutput
    )
    @unexpected_as(_UNKNOWN)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Load keys into a cache level."""
        data = services.prewarm(actor=caller, **given)
        return _Told(data, f"Keys warmed: {data['count']}.")


class StatsView(View):
    @route("cache.stats", who=Role.VIEWER, returns=shapes.CacheStatsOutput)
    @unexpected_as(_UNKNOWN)
    def get(self, caller: Caller) -> Any:
        """The hit rate of each cache level, summed over all servers."""
        return present(shapes.CacheStatsOutput, services.figures(caller))


urlpatterns = [
    path("cache/set", SetView.as_view()),
    path("cache/get", GetView.as_view()),
    path("cache/invalidate", InvalidateView.as_view()),
    path("cache/prewarm", PrewarmView.as_view()),
    path("cache/stats", StatsView.as_view()),
]
