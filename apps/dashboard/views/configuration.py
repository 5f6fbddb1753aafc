from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.configuration import selectors, services, spelling
from apps.configuration.serializers import SettingScope
from apps.core.access import Caller, Role
from apps.core.serializers import parse
from apps.dashboard.pages import done, filled, page, render


@page(Role.ADMIN)
def settings(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    groups: dict[str, list[selectors.Reading]] = {}
    for reading in selectors.every(caller):
        groups.setdefault(_(reading.setting.group), []).append(reading)
    context = {"groups": groups.items(), "unknown": spelling.unknown_variables().items()}
    return render(request, caller, "system/settings.html", tab="settings", **context)


@page(Role.ADMIN, methods="GET POST")
def setting(request: HttpRequest, caller: Caller, setting_key: str) -> HttpResponseBase:
    reading = selectors.one(caller, setting_key)
    key = reading.setting.key
    if request.method == "POST":
        scope = parse(SettingScope, filled(request.POST, "domain"))
        if request.POST.get("command") == "reset":
            services.reset(actor=caller, key=key, **scope)
        else:
            services.change(actor=caller, key=key, value=request.POST.get("value"), **scope)
        return done(request, reverse("setting", args=[key]), _("Saved %(name)s.") % {"name": key})
    domains = selectors.domains_of(reading.setting)
    return render(
        request, caller, "system/setting.html", tab="settings", reading=reading, domains=domains
    )


urlpatterns = [
    path("system/settings", settings, name="settings"),
    path("system/settings/<str:setting_key>", setting, name="setting"),
]
