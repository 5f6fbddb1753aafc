from django.http import HttpRequest, HttpResponseBase
from django.urls import path

from apps.core.access import Caller, Role
from apps.dashboard.pages import page, render
from apps.monitoring import status

# Sweeps come round twice a second, and a worker reports every five.
_LATE_SECONDS = 10


@page(Role.ADMIN)
def system(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    hub = status.for_admin(caller)
    is_late = (hub.sweep_lag_seconds or 0) > _LATE_SECONDS
    return render(request, caller, "system/status.html", tab="status", hub=hub, is_late=is_late)


urlpatterns = [path("system", system, name="system")]
