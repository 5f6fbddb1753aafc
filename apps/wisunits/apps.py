from django.apps import AppConfig


class WisUnitsConfig(AppConfig):
    name = "apps.wisunits"
    label = "wisunits"

    def ready(self) -> None:
        from apps.approvals import handlers
        from apps.cache import loaders
        from apps.wisunits import cached, drafts, permissions

        handlers.register(drafts.KIND, drafts.DraftApproval())
        loaders.register(cached.PREFIX, cached.readable)
        permissions.register()
