"""The routes that need no key."""

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from apps.core import payloads, sweeps
from apps.core.api import Success, View
from apps.core.errors import NotFound
from apps.core.failures import error_response
from apps.core.serializers import Output


class HealthOutput(Output):
    version = serializers.CharField()
    database = serializers.CharField()
    deployment = serializers.ChoiceField(["embedded", "production"])
    sweeping = serializers.BooleanField(help_text="A worker has reported in the last 15 seconds.")


class HealthView(View):
    authentication_classes = ()

    @extend_schema(
        operation_id="health", summary="200 when the hub can serve.", responses=HealthOutput
    )
    def get(self, request: Request) -> Success:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
        return Success(
            {
                "version": settings.WISHUB_VERSION,
                "database": connection.vendor,
                "deployment": "production" if settings.WISHUB_REDIS_URL else "embedded",
                "sweeping": sweeps.are_running(),
            }
        )


@csrf_exempt
def unknown_route(request: HttpRequest) -> HttpResponse:
    path = payloads.shorten(request.path, 200)
    return error_response(NotFound(f"There is no route {path}. /api/v1/schema lists them."))
