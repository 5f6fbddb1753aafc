from importlib import import_module

from django.contrib import admin
from django.urls import URLPattern, include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView

from apps.core import views
from apps.dashboard.views import entry, people
from apps.monitoring.views import HealthView, PrometheusView


def _routes(app: str) -> list[URLPattern]:
    """Not `include`, since each one that a request passes by raises and copies its routes."""
    return list(import_module(f"apps.{app}.api").urlpatterns)


api = [
    *_routes("backups"),
    *_routes("monitoring"),
    *_routes("retention"),
    *_routes("configuration"),
    *_routes("encryption"),
    *_routes("generation"),
    *_routes("evolution"),
    *_routes("verification"),
    *_routes("workflows"),
    *_routes("runner"),
    *_routes("scheduling"),
    *_routes("executions"),
    *_routes("runs"),
    *_routes("approvals"),
    # Before the units, whose route for one id would take /wisunits/search.
    *_routes("search"),
    *_routes("wisunits"),
    *_routes("cache"),
    *_routes("policy"),
    *_routes("trust"),
    *_routes("notifications"),
    *_routes("hooks"),
    *_routes("insights"),
    *_routes("budgets"),
    *_routes("economy"),
    *_routes("domains"),
    *_routes("sync"),
    *_routes("proofs"),
    *_routes("agents"),
    *_routes("accounts"),
    *_routes("audit"),
    path("health", HealthView.as_view()),
    path("schema", SpectacularAPIView.as_view()),
]

urlpatterns = [
    path("api/v1/", include(api)),
    re_path(r"^api(?:/|$)", views.unknown_route),
    # Load balancers look for it here.
    path("health", HealthView.as_view(schema=None)),
    path("metrics", PrometheusView.as_view()),
    # The admin's own form would be a way round the sign-in throttle.
    path("admin/login/", RedirectView.as_view(pattern_name="sign-in", query_string=True)),
    # Its password form would be another, and neither that nor its sign-out would be audited.
    path("admin/password_change/", people.own_page),
    path("admin/logout/", entry.sign_out),
    path("favicon.ico", RedirectView.as_view(url="/static/wishub/logo.svg")),
    path("admin/", admin.site.urls),
    path("", include("apps.gateway.public.urls")),
    path("", include("apps.dashboard.urls")),
]

handler400 = "apps.dashboard.views.errors.bad_request"
handler403 = "apps.dashboard.views.errors.forbidden"
handler404 = "apps.dashboard.views.errors.not_found"
handler500 = "apps.dashboard.views.errors.server_error"
