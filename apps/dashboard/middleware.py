from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from apps.core import outages
from apps.core.failures import explain
from apps.dashboard.views import errors


class OutageMiddleware(MiddlewareMixin):
    """Django would log a traceback for every page that is open, as if the hub had a bug."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OperationalError | InterfaceError) or outages.is_disk_full(error):
            return errors.show(request, explain(error))
        return None
