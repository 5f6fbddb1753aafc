from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView

from apps.core import views
from apps.dashboard.views import entry, people
from apps.monitoring.views import HealthView, PrometheusView

api: list[URLPattern | URLResolver] = [
    path("", include("apps.backups.api")),
    path("", include("apps.monitoring.api")),
    path("", include("apps.retention.api")),
    path("", include("apps.configuration.api")),
    path("", include("apps.encryption.api")),
    path("", include("apps.generation.api")),
    path("", include("apps.evolution.api")),
    path("", include("apps.verification.api")),
    path("", include("apps.workflows.api")),
    path("", include("apps.runner.api")),
    path("", include("apps.scheduling.api")),
    path("", include("apps.executions.api")),
    path("", include("apps.runs.api")),
    path("", include("apps.approvals.api")),
    # Before the units, whose route for one id would take /wisunits/search.
    path("", include("apps.search.api")),
    path("", include("apps.wisunits.api")),
    path("", include("apps.cache.api")),
    path("", include("apps.policy.api")),
    path("", include("apps.trust.api")),
    path("", include("apps.notifications.api")),
    path("", include("apps.hooks.api")),
    path("", include("apps.insights.api")),
    path("", include("apps.agents.api")),
    path("", include("apps.accounts.api")),
    path("", include("apps.audit.api")),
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
