from typing import Any

from django.urls import path

from apps.configuration import selectors, services
from apps.configuration.serializers import SettingChange, SettingOutput, SettingScope
from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page


class SettingsView(View):
    @route("settings.list", who=Role.ADMIN, query=PageQuery, returns=page_of(SettingOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """Every setting, with its value and where that comes from."""
        return present_page(SettingOutput, selectors.every(caller), **page)


class SettingView(View):
    @route("settings.get", who=Role.ADMIN, query=SettingScope, returns=SettingOutput)
    def get(self, caller: Caller, setting_key: str, domain: str) -> Any:
        """A setting as it holds for the whole hub, or for one domain."""
        return present(SettingOutput, selectors.one(caller, setting_key, domain))

    @route("settings.change", who=Role.ADMIN, body=SettingChange, returns=SettingOutput)
    def put(self, caller: Caller, setting_key: str, **given: Any) -> Any:
        """Change a policy setting on every server and worker."""
        return present(SettingOutput, services.change(actor=caller, key=setting_key, **given))

    @route("settings.reset", who=Role.ADMIN, query=SettingScope, returns=SettingOutput)
    def delete(self, caller: Caller, setting_key: str, domain: str) -> Any:
        """Take back a change."""
        return present(SettingOutput, services.reset(actor=caller, key=setting_key, domain=domain))


urlpatterns = [
    path("settings", SettingsView.as_view()),
    path("settings/<str:setting_key>", SettingView.as_view()),
]
